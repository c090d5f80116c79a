# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: completed
  README: configs/completed/README.md
Models:
- Name: faster-rcnn_lite_completed_voc-rho00
  In Collection: completed
  Config: configs/completed/faster-rcnn_lite_completed_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_completed_voc-rho50
  In Collection: completed
  Config: configs/completed/faster-rcnn_lite_completed_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_completed_voc-small50
  In Collection: completed
  Config: configs/completed/faster-rcnn_lite_completed_voc-small50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_completed_voc-merged
  In Collection: completed
  Config: configs/completed/faster-rcnn_lite_completed_voc-merged.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_completed_floorplans-rho00
  In Collection: completed
  Config: configs/completed/faster-rcnn_lite_completed_floorplans-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 46.4
      AP75: 21.5
- Name: faster-rcnn_lite_completed_floorplans-rho50
  In Collection: completed
  Config: configs/completed/faster-rcnn_lite_completed_floorplans-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 45.1
      AP75: 21.2
- Name: faster-rcnn_base_completed_voc-rho50
  In Collection: completed
  Config: configs/completed/faster-rcnn_base_completed_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_pu-plus_voc-small50
  In Collection: completed
  Config: configs/completed/faster-rcnn_base_pu-plus_voc-small50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_pu-plus_voc-merged
  In Collection: completed
  Config: configs/completed/faster-rcnn_base_pu-plus_voc-merged.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
