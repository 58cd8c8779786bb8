listen: 127.0.0.1:9747
models:
  adult:
    positive_label: ">50K"
    labels: {mature_after: 2h}
    baseline: {first: 6h}
    windows: [1h, 6h]
    intersections: []
    attributes:
      segment:
        infer: {numeric: [age], categorical: [relationship, marital_status], groups: 6}
      sex:
        column: sex
        sample: random
        infer: {numeric: [age], categorical: [relationship, marital_status]}
    # This model is far over the default limits from its first hour. The demo is about what changes.
    alerts:
      limits: {demographic_parity: null, tpr: null, fpr: null, calibration: null}
