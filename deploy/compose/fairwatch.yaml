listen: 0.0.0.0:9747
state_dir: /var/lib/fairwatch/state
public_url: http://localhost:9747  # where your browser reaches it; alerts link here
models:  # replace this with what `fairwatch init LOG` drafts
  loans:
    attributes:
      region: {column: region}
