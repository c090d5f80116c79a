# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: prior
  Paper: Object Detection as a Positive-Unlabeled Problem
  README: configs/prior/README.md
Models:
- Name: faster-rcnn_lite_pu-literal_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-literal_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 41.9
      AP75: 14.4
      rpn/recall50@100: 44.0
- Name: faster-rcnn_lite_pu-prior01_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-prior01_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 59.9
      AP75: 23.1
      rpn/recall50@100: 91.3
- Name: faster-rcnn_lite_pu-prior02_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-prior02_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 58.5
      AP75: 22.1
      rpn/recall50@100: 91.0
- Name: faster-rcnn_lite_pu-prior05_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-prior05_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 57.5
      AP75: 22.1
      rpn/recall50@100: 90.0
- Name: faster-rcnn_lite_pu-prior10_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-prior10_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_pu-prior20_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-prior20_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_pn_floorplans-val-rho00
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pn_floorplans-val-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 50.4
      AP75: 22.5
      rpn/recall50@100: 67.1
      rpn/AR@100: 35.0
- Name: faster-rcnn_lite_pn_floorplans-val-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pn_floorplans-val-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 43.7
      AP75: 16.4
      rpn/recall50@100: 65.7
      rpn/AR@100: 32.2
- Name: faster-rcnn_lite_pu_floorplans-val-rho00
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu_floorplans-val-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
- Name: faster-rcnn_lite_pu_floorplans-val-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu_floorplans-val-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
- Name: faster-rcnn_lite_pu-adaptive_floorplans-val-rho00
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-adaptive_floorplans-val-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 47.9
      AP75: 20.8
      rpn/recall50@100: 60.8
      rpn/AR@100: 31.8
- Name: faster-rcnn_lite_pu-adaptive_floorplans-val-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-adaptive_floorplans-val-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 43.7
      AP75: 15.9
      rpn/recall50@100: 63.9
      rpn/AR@100: 31.0
- Name: faster-rcnn_lite_pu-adaptive_voc-rho00
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-adaptive_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_pu-adaptive_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_lite_pu-adaptive_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_r101-c4_pu-literal_voc-rho40
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-literal_voc-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-literal_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-literal_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-literal_voc-rho60
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-literal_voc-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior01_voc-rho40
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior01_voc-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior01_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior01_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior01_voc-rho60
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior01_voc-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior02_voc-rho40
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior02_voc-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior02_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior02_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior02_voc-rho60
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior02_voc-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior05_voc-rho40
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior05_voc-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior05_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior05_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior05_voc-rho60
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior05_voc-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior10_voc-rho40
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior10_voc-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior10_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior10_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior10_voc-rho60
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior10_voc-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior20_voc-rho40
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior20_voc-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior20_voc-rho50
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior20_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu-prior20_voc-rho60
  In Collection: prior
  Config: configs/prior/faster-rcnn_r101-c4_pu-prior20_voc-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
