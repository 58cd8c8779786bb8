# Only models.<name>.attributes is required. Values are the defaults unless a comment says "example".
# Relative paths start at this file, and an unknown key is an error. docs/config.md lists every key.

listen: 127.0.0.1:9747 # any other address needs tokens; see docs/operations.md
state_dir: state

models:
  loans:
    # Example. Rows can also come over HTTP, from Kafka, or from a model server's logger.
    sources:
      - file: logs/predictions-*.jsonl
      - {file: outcomes/*.csv, kind: labels}

    # A log needs a score or a decision. Late labels need the id, and windows need the time.
    columns: {id: id, time: time, score: score, decision: decision, label: label}
    threshold: 0.5 # with no decision logged, a score from here up is a positive decision
    positive_label: 1 # the score is the probability of this label, such as ">50K"
    positive_decision: 1
    favourable: positive # `negative` when a positive decision harms, as a predicted default does
    features: [age, income] # example; by default, all but `columns`, true attributes and probabilities
    labels: {mature_after: 0s} # how long outcomes take, such as 90d
    retention: {rows: 30d, joins: 120d, aggregates: 1100d}

    # Examples, one for each level of evidence. docs/evidence.md says what each proves.
    attributes:
      region: {column: region} # observed
      age_band: {column: age, bins: [25, 45, 65]}
      sex: # sampled: known for some rows, in the log or sent later by id
        column: sex
        sample: random # you must say so; self-reports are not random
        infer: {numeric: [age], categorical: [relationship]}
      race: # proxy: group probabilities, such as BISG's
        probabilities: {black: p_black, other: p_other}
      segment: # latent: nothing is known, so fairwatch finds segments
        infer: {numeric: [age], categorical: [job, zone]} # add `groups: 2` to fix how many
    intersections: [[sex, region]] # example; by default every pair of attributes, and [] for none

    windows: [1h, 1d, 7d]
    min_support: 30 # a group with fewer rows is not compared
    baseline: {first: 7d} # or {file: reference.parquet}
    alerts:
      baseline_ratio: 1.5
      min_change: 0.02 # a gap must also grow by this much, so a baseline near zero is no hair trigger
      limits: {demographic_parity: 0.1, fpr: 0.05, tpr: 0.1, calibration: 0.05, intersectional: 0.15}
      false_page_interval: 90d # over all of this model's gaps, even with one sitting at its line

    # Example. It publishes a candidate, and never replaces your model; see docs/retrain.md.
    retrain:
      schedule: "0 3 * * 0" # cron: Sunday, 03:00 UTC
      attribute: sex
      max_gap: 0.1
      objective: auc # or accuracy, balanced_accuracy
      max_loss: 0.03 # of the objective
      group_aware: false # true admits per-group thresholds and models, which some jurisdictions forbid
