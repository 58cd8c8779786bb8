models:
  income:
    columns: {label: income}
    positive_label: ">50K"
    features: [age, education_num, hours_per_week, capital_gain, workclass, marital_status, occupation, relationship]
    attributes:
      sex: {column: sex}
