# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: proposal_labels
  Paper: What Leads to Generalization of Object Proposals?
  README: configs/proposal_labels/README.md
Models:
- Name: faster-rcnn_lite_fusion_voc-source-l0
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_lite_fusion_voc-source-l0.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@100: 42.0
      unseen/AR@1000: 42.1
- Name: faster-rcnn_lite_fusion_voc-source-l1
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_lite_fusion_voc-source-l1.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@100: 41.4
      unseen/AR@1000: 41.6
- Name: faster-rcnn_lite_fusion_voc-source-no-aeroplane
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_lite_fusion_voc-source-no-aeroplane.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@100: 38.9
- Name: faster-rcnn_lite_fusion_voc-source_aeroplane
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_lite_fusion_voc-source_aeroplane.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 31.3
      unseen/AR@100: 38.0
- Name: faster-rcnn_lite_fusion_voc-source-no-aeroplane_aeroplane
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_lite_fusion_voc-source-no-aeroplane_aeroplane.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 23.3
      unseen/AR@100: 33.0
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l0
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-l0.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l1
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-l1.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l2
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-l2.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-l3
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-l3.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-animal
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-animal.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-clothing
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-clothing.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-food
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-food.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-vehicle
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-vehicle.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source_groups
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source_groups.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-animal_groups
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-animal_groups.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-clothing_groups
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-clothing_groups.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-food_groups
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-food_groups.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-vehicle_groups
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-vehicle_groups.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-airplane
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-airplane.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-source-no-helicopter
  In Collection: proposal_labels
  Config: configs/proposal_labels/faster-rcnn_r50-fpn_fusion_open-images-source-no-helicopter.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
