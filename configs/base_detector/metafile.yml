# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: base_detector
  README: configs/base_detector/README.md
Models:
- Name: faster-rcnn_base_pn-nonempty_voc-rho00
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pn-nonempty_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_pn-nonempty_voc-rho30
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pn-nonempty_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_pn-nonempty_voc-rho50
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pn-nonempty_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_pn-nonempty_voc-rho70
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pn-nonempty_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_pu-plus_voc-rho00
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pu-plus_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_pu-plus_voc-rho30
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pu-plus_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_pu-plus_voc-rho50
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pu-plus_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 79.2
      AP75: 40.6
      missing_rate: 0.54
- Name: faster-rcnn_base_pu-plus_voc-rho70
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pu-plus_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_pn-nonempty_floorplans-rho00
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pn-nonempty_floorplans-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 52.5
      AP75: 25.0
- Name: faster-rcnn_base_pn-nonempty_floorplans-rho30
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pn-nonempty_floorplans-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
- Name: faster-rcnn_base_pn-nonempty_floorplans-rho50
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pn-nonempty_floorplans-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 48.3
      AP75: 21.3
- Name: faster-rcnn_base_pu-plus_floorplans-rho00
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pu-plus_floorplans-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 52.1
      AP75: 24.4
      missing_rate: 0.01
- Name: faster-rcnn_base_pu-plus_floorplans-rho30
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pu-plus_floorplans-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
- Name: faster-rcnn_base_pu-plus_floorplans-rho50
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pu-plus_floorplans-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 49.5
      AP75: 23.1
      missing_rate: 0.5
- Name: faster-rcnn_base_pn-nonempty_bccd-rho00
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pn-nonempty_bccd-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
- Name: faster-rcnn_base_pn-nonempty_bccd-rho50
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pn-nonempty_bccd-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
- Name: faster-rcnn_base_pu-plus_bccd-rho00
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pu-plus_bccd-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
- Name: faster-rcnn_base_pu-plus_bccd-rho50
  In Collection: base_detector
  Config: configs/base_detector/faster-rcnn_base_pu-plus_bccd-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
  Results:
  - Task: Object Detection
    Dataset: BCCD
    Metrics:
      AP50: 87.7
      AP75: 56.1
      missing_rate: 0.5
