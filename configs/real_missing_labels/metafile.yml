# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: real_missing_labels
  Paper: Object Detection as a Positive-Unlabeled Problem
  README: configs/real_missing_labels/README.md
Models:
- Name: faster-rcnn_r101-c4_pn_visual-genome
  In Collection: real_missing_labels
  Config: configs/real_missing_labels/faster-rcnn_r101-c4_pn_visual-genome.py
  Weights: not-published/.
  Metadata:
    Training Data: Visual Genome
- Name: faster-rcnn_r101-c4_pu_visual-genome
  In Collection: real_missing_labels
  Config: configs/real_missing_labels/faster-rcnn_r101-c4_pu_visual-genome.py
  Weights: not-published/.
  Metadata:
    Training Data: Visual Genome
- Name: faster-rcnn_r101-c4_pn_open-images-top50
  In Collection: real_missing_labels
  Config: configs/real_missing_labels/faster-rcnn_r101-c4_pn_open-images-top50.py
  Weights: not-published/.
  Metadata:
    Training Data: Open Images
- Name: faster-rcnn_r101-c4_pu_open-images-top50
  In Collection: real_missing_labels
  Config: configs/real_missing_labels/faster-rcnn_r101-c4_pu_open-images-top50.py
  Weights: not-published/.
  Metadata:
    Training Data: Open Images
- Name: faster-rcnn_vgg16_pn_deeplesion
  In Collection: real_missing_labels
  Config: configs/real_missing_labels/faster-rcnn_vgg16_pn_deeplesion.py
  Weights: not-published/.
  Metadata:
    Training Data: DeepLesion
- Name: faster-rcnn_vgg16_pu_deeplesion
  In Collection: real_missing_labels
  Config: configs/real_missing_labels/faster-rcnn_vgg16_pu_deeplesion.py
  Weights: not-published/.
  Metadata:
    Training Data: DeepLesion
