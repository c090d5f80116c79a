# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: weak_detection
  Paper: What Leads to Generalization of Object Proposals?
  README: configs/weak_detection/README.md
Models:
- Name: weak_lite_rpn_voc-source
  In Collection: weak_detection
  Config: configs/weak_detection/weak_lite_rpn_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP: 6.3
      AP50: 24.3
      AP75: 1.1
- Name: weak_lite_fusion_voc-source
  In Collection: weak_detection
  Config: configs/weak_detection/weak_lite_fusion_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP: 5.2
      AP50: 15.7
      AP75: 2.6
- Name: faster-rcnn_lite_rpn_voc-source_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_lite_rpn_voc-source_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@100: 39.8
- Name: faster-rcnn_lite_fusion_voc-source_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_lite_fusion_voc-source_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@100: 38.1
- Name: faster-rcnn_lite_rpn_voc-source_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_lite_rpn_voc-source_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@100: 41.9
- Name: faster-rcnn_lite_fusion_voc-source_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_lite_fusion_voc-source_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@100: 40.5
- Name: weak_r50-fpn_rpn_open-images-source
  In Collection: weak_detection
  Config: configs/weak_detection/weak_r50-fpn_rpn_open-images-source.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: weak_r50-fpn_rpn_open-images-all
  In Collection: weak_detection
  Config: configs/weak_detection/weak_r50-fpn_rpn_open-images-all.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: weak_r50-fpn_fusion_open-images-source
  In Collection: weak_detection
  Config: configs/weak_detection/weak_r50-fpn_fusion_open-images-source.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: weak_r50-fpn_fusion_open-images-all
  In Collection: weak_detection
  Config: configs/weak_detection/weak_r50-fpn_fusion_open-images-all.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: weak_r50-fpn_fusion_open-images-source-l0
  In Collection: weak_detection
  Config: configs/weak_detection/weak_r50-fpn_fusion_open-images-source-l0.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: weak_r50-fpn_fusion_open-images-source-l1
  In Collection: weak_detection
  Config: configs/weak_detection/weak_r50-fpn_fusion_open-images-source-l1.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: weak_r50-fpn_fusion_open-images-source-l2
  In Collection: weak_detection
  Config: configs/weak_detection/weak_r50-fpn_fusion_open-images-source-l2.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: weak_r50-fpn_fusion_open-images-source-l3
  In Collection: weak_detection
  Config: configs/weak_detection/weak_r50-fpn_fusion_open-images-source-l3.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_rpn_open-images-source_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_rpn_open-images-source_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_rpn_open-images-all_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_rpn_open-images-all_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-all_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-all_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l0_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source-l0_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l1_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source-l1_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l2_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source-l2_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l3_save-train
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source-l3_save-train.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_rpn_open-images-source_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_rpn_open-images-source_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_rpn_open-images-all_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_rpn_open-images-all_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-all_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-all_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l0_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source-l0_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l1_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source-l1_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l2_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source-l2_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l3_save-test
  In Collection: weak_detection
  Config: configs/weak_detection/faster-rcnn_r50-fpn_fusion_open-images-source-l3_save-test.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
