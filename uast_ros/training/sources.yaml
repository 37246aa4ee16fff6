# Public copies of the training data on GitHub, for `uast fetch`. Each data set keeps its own
# terms, and most allow research use only: see weights/MODEL_CARD.md.
duts:
  repository: Nithurshen/salient-object-detection
  commit: 80fe22116f44ff0f568740296582ed4007302564
  paths: [/data/]
ecssd:
  repository: total-black/U2Net-ECSSD-Evaluation
  commit: 244b47300a096c131666c02ed51c809db756dc0c
  paths: [/data/ECSSD/]
davis:
  repository: xmican10/KNN-project
  commit: 52dae6754ac9e41007c31c6bac94cd5984dcdb07
  paths: [/DAVIS/JPEGImages/, /DAVIS/Annotations/]
voc07-trainval:
  repository: Zaoyee/F-CNN-pytorch-simple
  commit: fa622293f36df241e5eef8550ffd8843e0f89013
  paths: [/VOCdevkit/VOC2007/JPEGImages/, /VOCdevkit/VOC2007/Annotations/]
voc07-test:
  repository: mini-kim0813/practiceTorch
  commit: c29370a422eedb47bf0c784b7b7361ab486a70a3
  paths: [/VOC2007/JPEGImages/, /VOC2007/Annotations/]
coco-people:
  repository: minto5z/coco_yolo
  commit: 4715f5ca05a6ffc148d4c4e5b0a131663655f2be
  paths: [/coco/images/, /coco/labels/]
coco-mini:
  repository: Obmutescence/COCO-MINI
  commit: 644f29e7c1d2eefd9c4412d39bc5b0ee6fd0afd4
  paths: [/train2017/, /val2017/, /annotations/]
mot15:
  repository: SolideSpoke/ml_vot
  commit: af57b772f00e2aff23ba2d4fefc6164abf232c0b
  paths: [/ADL-Rundle-6/img1/, /ADL-Rundle-6/gt/]
mot16:
  repository: HoudaMenighed/GNN
  commit: bef5503e8aaa4ad42fe39717f7c1a6e03bf2e5f6
  paths: [/data/MOT16/train/]
mot16-11:
  repository: st235/HSE.DeepLearning
  commit: 81a620fcd5c8676ac0f76e528be08a7e6b2bef1c
  paths: [/data/sequences/MOT16-11/]
visdrone:
  repository: ai-photonics/derin-car-tracking
  commit: 00327310333ef184dec451a500ba54389fda9785
  paths: [/data/visdrone/det/annotations/, /data/visdrone/det/dark/, /data/visdrone/det/light/]
hit-uav:
  repository: suojiashun/HIT-UAV-Infrared-Thermal-Dataset
  commit: f8100db7ce3ab602005dd9f32854bb57d4de9b87
  paths: [/normal_xml/]
rsod:
  repository: linklist2/RSOD-COCO
  commit: 29d97e9ce175bb8100e8c97dde501211b0d4275b
  paths: [/images/, /labels/]
jhmdb:
  repository: WhiteChan/Rec_JHMDB
  commit: 572bfecb26f414a597ba81917a512a6042d9d43b
  paths: [/data/]
jhmdb-boxes:
  repository: gkioxari/ActionTubes
  commit: 579d85f8652e2199b3f15a5032d19e9b67e8a026
  paths: [/jhmdb_annot.mat]
ucf101/basketball:
  repository: mohanrajmit/Human-Action-Classification-
  commit: 4f0b52729541cdd7ba5e03fcd9ec28d91a833634
  paths: [/data/UCF-101/Basketball/, /data/UCF-101/BasketballDunk/]
ucf101/surfing:
  repository: 2024ab05275-chocs/Student_2024ab05275_Video_Classification
  commit: 117e995fb9f170cfc5b11d658ed2949aa1823656
  paths: [/dataset/class_4_Surfing/]
ucf101/dogs:
  repository: atcharanz/Video-classification-using-classical-and-deep-learning-methods
  commit: 2ffaaf373715bd9df634f16b0d4bef74a2405bfc
  paths: [/dataset/WalkingWithDog/]
ucf101/diving:
  repository: limo-756/Video-Analytics-Assignment1
  commit: 42aa83a36f7e6c7be9e5d2dcd93f6ca0a781edff
  paths: [/dataset/Diving/]
ucf101/jumping:
  repository: gaurav-niranjan/video_analytics
  commit: 66c7cc4d7a0c61152d046d40d7cf10dbbbb39c8b
  paths: [/Ex1/datasets/UCF-3/TrampolineJumping/, /Ex1/datasets/UCF-3/VolleyballSpiking/]
ucf101/boxes:
  repository: gurkirt/corrected-UCF101-Annots
  commit: 5de776b9b57a3bb27cb22dc75f3efa808b4445ff
  paths: [/finalAnnots.mat]
market1501:
  repository: sybernix/market1501
  commit: d7cfaf10b09377ff12c487c13775fed505a015c8
  paths: [/Market-1501-v15.09.15/bounding_box_train/, /Market-1501-v15.09.15/bounding_box_test/, /Market-1501-v15.09.15/readme.txt]
eth80:
  repository: Kai-Xuan/ETH-80
  commit: 9243466b9ca5f15765c88fdaf17c4f10c15a8574
  paths: ["/*"]
