apiVersion: v2
name: fairwatch
description: Watches a production model's fairness, also when the sensitive attribute is not logged
type: application
version: 0.1.0
appVersion: "0.1.0"
