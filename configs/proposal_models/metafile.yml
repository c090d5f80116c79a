# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: proposal_models
  Paper: What Leads to Generalization of Object Proposals?
  README: configs/proposal_models/README.md
Models:
- Name: faster-rcnn_lite-2k_fusion_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite-2k_fusion_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite-2k_fusion_voc-all
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite-2k_fusion_voc-all.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: retinanet_lite-2k_fusion_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/retinanet_lite-2k_fusion_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: retinanet_lite-2k_fusion_voc-all
  In Collection: proposal_models
  Config: configs/proposal_models/retinanet_lite-2k_fusion_voc-all.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite-2k_fusion-nms80_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite-2k_fusion-nms80_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite-2k_fusion-plus_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite-2k_fusion-plus_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_base_fusion-plus_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_base_fusion-plus_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_fusion_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite_fusion_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 29.7
      unseen/AR@100: 39.8
      unseen/AR@1000: 40.4
      seen/AR@100: 41.5
- Name: faster-rcnn_lite_fusion_voc-all
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite_fusion_voc-all.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      seen/AR@100: 41.7
      unseen/AR@100: 45.0
      unseen/AR@1000: 45.7
- Name: retinanet_lite_fusion_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/retinanet_lite_fusion_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      seen/AR@100: 35.2
      unseen/AR@100: 30.8
      unseen/AR@1000: 37.4
- Name: retinanet_lite_fusion_voc-all
  In Collection: proposal_models
  Config: configs/proposal_models/retinanet_lite_fusion_voc-all.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      seen/AR@100: 35.6
      unseen/AR@100: 37.5
      unseen/AR@1000: 41.2
- Name: faster-rcnn_lite_fusion-agnostic_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite_fusion-agnostic_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 30.8
      unseen/AR@100: 39.8
      unseen/AR@1000: 39.8
- Name: faster-rcnn_lite_fusion-nms30_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite_fusion-nms30_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 25.6
      unseen/AR@100: 28.4
      unseen/AR@1000: 28.4
- Name: faster-rcnn_lite_fusion-nms60_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite_fusion-nms60_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 29.4
      unseen/AR@100: 44.9
      unseen/AR@1000: 48.3
- Name: faster-rcnn_lite_fusion-nms70_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite_fusion-nms70_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 29.8
      unseen/AR@100: 48.6
      unseen/AR@1000: 56.0
- Name: faster-rcnn_lite_fusion-nms80_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite_fusion-nms80_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 29.3
      unseen/AR@100: 49.9
      unseen/AR@1000: 61.3
      seen/AR@100: 54.8
- Name: faster-rcnn_lite_fusion-nms90_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite_fusion-nms90_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 27.8
      unseen/AR@100: 49.5
      unseen/AR@1000: 66.1
- Name: faster-rcnn_lite_fusion-plus_voc-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_lite_fusion-plus_voc-source.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      unseen/AR@10: 39.0
      unseen/AR@100: 54.4
      unseen/AR@1000: 58.4
      seen/AR@100: 55.6
- Name: faster-rcnn_r50-fpn_fusion_coco-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion_coco-source.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_fusion_coco-all
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion_coco-all.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: retinanet_r50-fpn_fusion_coco-source
  In Collection: proposal_models
  Config: configs/proposal_models/retinanet_r50-fpn_fusion_coco-source.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: retinanet_r50-fpn_fusion_coco-all
  In Collection: proposal_models
  Config: configs/proposal_models/retinanet_r50-fpn_fusion_coco-all.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_fusion-agnostic_coco-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-agnostic_coco-source.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_fusion-nms30_coco-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms30_coco-source.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_fusion-nms60_coco-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms60_coco-source.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_fusion-nms70_coco-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms70_coco-source.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_fusion-nms80_coco-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms80_coco-source.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_fusion-nms90_coco-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms90_coco-source.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_fusion_open-images-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion_open-images-source.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion-agnostic_open-images-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-agnostic_open-images-source.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion-nms30_open-images-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms30_open-images-source.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion-nms60_open-images-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms60_open-images-source.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion-nms70_open-images-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms70_open-images-source.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion-nms80_open-images-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms80_open-images-source.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion-nms90_open-images-source
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-nms90_open-images-source.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_open-images-all
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion_open-images-all.py
  Weights: not-published/.
  Metadata:
    Training Data: OpenImagesV4
- Name: faster-rcnn_r50-fpn_fusion_coco-voc
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion_coco-voc.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r50-fpn_fusion-plus_coco-voc
  In Collection: proposal_models
  Config: configs/proposal_models/faster-rcnn_r50-fpn_fusion-plus_coco-voc.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
