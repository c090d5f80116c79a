# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: quickstart
  README: configs/quickstart/README.md
Models:
- Name: quickstart_pn
  In Collection: quickstart
  Config: configs/quickstart/quickstart_pn.py
  Weights: not-published/.
  Metadata:
    Training Data: generated scenes
  Results:
  - Task: Object Detection
    Dataset: generated scenes
    Metrics:
      AP50: 100.0
      AP75: 99.6
- Name: quickstart_pu
  In Collection: quickstart
  Config: configs/quickstart/quickstart_pu.py
  Weights: not-published/.
  Metadata:
    Training Data: generated scenes
  Results:
  - Task: Object Detection
    Dataset: generated scenes
    Metrics:
      AP50: 100.0
      AP75: 99.5
