# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: pu_plus_adapters
  README: configs/pu_plus_adapters/README.md
Models:
- Name: fcos_lite_pn-nonempty_floorplans-rho50
  In Collection: pu_plus_adapters
  Config: configs/pu_plus_adapters/fcos_lite_pn-nonempty_floorplans-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 39.8
      AP75: 10.1
- Name: fcos_lite_pu-plus_floorplans-rho50
  In Collection: pu_plus_adapters
  Config: configs/pu_plus_adapters/fcos_lite_pu-plus_floorplans-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 41.3
      AP75: 10.5
      missing_rate: 0.56
