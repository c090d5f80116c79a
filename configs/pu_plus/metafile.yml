# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: pu_plus
  README: configs/pu_plus/README.md
Models:
- Name: faster-rcnn_lite_pu-plus_voc-rho00
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 65.4
      AP75: 32.7
      missing_rate: 0.03
- Name: faster-rcnn_lite_pu-plus_voc-rho30
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 63.5
      AP75: 29.7
      missing_rate: 0.37
- Name: faster-rcnn_lite_pu-plus_voc-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 62.5
      AP75: 27.9
      missing_rate: 0.54
- Name: faster-rcnn_lite_pu-plus_voc-rho70
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 56.4
      AP75: 21.2
      missing_rate: 0.73
- Name: faster-rcnn_lite_pn-nonempty_floorplans-rho00
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pn-nonempty_floorplans-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 46.3
      AP75: 20.9
- Name: faster-rcnn_lite_pn-nonempty_floorplans-rho30
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pn-nonempty_floorplans-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 45.2
      AP75: 19.8
- Name: faster-rcnn_lite_pn-nonempty_floorplans-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pn-nonempty_floorplans-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 40.2
      AP75: 17.7
- Name: faster-rcnn_lite_pn-nonempty_floorplans-rho70
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pn-nonempty_floorplans-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 36.8
      AP75: 12.7
- Name: faster-rcnn_lite_pu-plus_floorplans-rho00
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_floorplans-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 46.3
      AP75: 21.4
      missing_rate: 0.01
- Name: faster-rcnn_lite_pu-plus_floorplans-rho30
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_floorplans-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 45.2
      AP75: 19.2
      missing_rate: 0.38
- Name: faster-rcnn_lite_pu-plus_floorplans-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_floorplans-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 43.1
      AP75: 17.1
      missing_rate: 0.51
- Name: faster-rcnn_lite_pu-plus_floorplans-rho70
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_floorplans-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 38.7
      AP75: 15.2
      missing_rate: 0.76
- Name: faster-rcnn_lite_pn-nonempty_bccd-rho00
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pn-nonempty_bccd-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
  Results:
  - Task: Object Detection
    Dataset: BCCD
    Metrics:
      AP50: 84.9
      AP75: 54.1
- Name: faster-rcnn_lite_pn-nonempty_bccd-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pn-nonempty_bccd-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
  Results:
  - Task: Object Detection
    Dataset: BCCD
    Metrics:
      AP50: 80.3
      AP75: 49.6
- Name: faster-rcnn_lite_pn-nonempty_bccd-rho70
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pn-nonempty_bccd-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
  Results:
  - Task: Object Detection
    Dataset: BCCD
    Metrics:
      AP50: 75.5
      AP75: 46.3
- Name: faster-rcnn_lite_pu-plus_bccd-rho00
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_bccd-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
  Results:
  - Task: Object Detection
    Dataset: BCCD
    Metrics:
      AP50: 85.5
      AP75: 55.2
      missing_rate: 0.0
- Name: faster-rcnn_lite_pu-plus_bccd-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_bccd-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
  Results:
  - Task: Object Detection
    Dataset: BCCD
    Metrics:
      AP50: 82.8
      AP75: 48.1
      missing_rate: 0.51
- Name: faster-rcnn_lite_pu-plus_bccd-rho70
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_bccd-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: BCCD
  Results:
  - Task: Object Detection
    Dataset: BCCD
    Metrics:
      AP50: 78.5
      AP75: 49.8
      missing_rate: 0.7
- Name: faster-rcnn_lite_pn-nonempty_voc-small50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pn-nonempty_voc-small50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 62.5
      AP75: 29.7
- Name: faster-rcnn_lite_pn-nonempty_voc-merged
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pn-nonempty_voc-merged.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 61.1
      AP75: 26.3
- Name: faster-rcnn_lite_pu-plus_voc-small50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_voc-small50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 62.8
      AP75: 29.0
- Name: faster-rcnn_lite_pu-plus_voc-merged
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_pu-plus_voc-merged.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 61.8
      AP75: 27.7
- Name: retinanet_lite_pn-nonempty_voc-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/retinanet_lite_pn-nonempty_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 51.5
      AP75: 18.9
- Name: retinanet_lite_pu-plus_voc-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/retinanet_lite_pu-plus_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 52.7
      AP75: 18.3
- Name: atss_lite_pn-nonempty_voc-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/atss_lite_pn-nonempty_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 57.3
      AP75: 24.0
- Name: atss_lite_pu-plus_voc-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/atss_lite_pu-plus_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 57.4
      AP75: 24.6
- Name: faster-rcnn_r50-fpn_pn-nonempty_coco-easy
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pn-nonempty_coco-easy.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pn-nonempty_coco-hard
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pn-nonempty_coco-hard.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pn-nonempty_coco-extreme
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pn-nonempty_coco-extreme.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pn-nonempty_coco-per-class50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pn-nonempty_coco-per-class50.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pn-nonempty_coco-one-per-class
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pn-nonempty_coco-one-per-class.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pn-nonempty_coco-small50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pn-nonempty_coco-small50.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pu-plus_coco-easy
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pu-plus_coco-easy.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pu-plus_coco-hard
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pu-plus_coco-hard.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pu-plus_coco-extreme
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pu-plus_coco-extreme.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pu-plus_coco-per-class50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pu-plus_coco-per-class50.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pu-plus_coco-one-per-class
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pu-plus_coco-one-per-class.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_pu-plus_coco-small50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_pu-plus_coco-small50.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_lite_co-mining-thr60_floorplans-val-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_co-mining-thr60_floorplans-val-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 47.0
      AP75: 18.2
      rpn/recall50@100: 66.2
- Name: faster-rcnn_lite_co-mining-thr90_floorplans-val-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_co-mining-thr90_floorplans-val-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: floorplans
  Results:
  - Task: Object Detection
    Dataset: floorplans
    Metrics:
      AP50: 44.3
      AP75: 15.7
      rpn/recall50@100: 65.6
- Name: faster-rcnn_lite_co-mining_voc-rho00
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_co-mining_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_co-mining_voc-rho30
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_co-mining_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_co-mining_voc-rho50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_co-mining_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 50.5
      AP75: 15.9
- Name: faster-rcnn_lite_co-mining_voc-rho70
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_lite_co-mining_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_r50-fpn_co-mining_coco-easy
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_co-mining_coco-easy.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_co-mining_coco-hard
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_co-mining_coco-hard.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_co-mining_coco-extreme
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_co-mining_coco-extreme.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_co-mining_coco-per-class50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_co-mining_coco-per-class50.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_co-mining_coco-one-per-class
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_co-mining_coco-one-per-class.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_co-mining_coco-small50
  In Collection: pu_plus
  Config: configs/pu_plus/faster-rcnn_r50-fpn_co-mining_coco-small50.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
