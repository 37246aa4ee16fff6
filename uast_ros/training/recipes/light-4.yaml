# The default model's fourth stage: give the third's model as --init. It adds the cases in which
# the network was confidently wrong, and leaves out the test split of Pascal VOC 2007.
base: light-3
steps: 2000
batch_size: 24
seed: 7
learning_rate: 4e-4
warmup_steps: 60
pairs: {marked: 0.16, thin: 0.07, twin: 0.12, scene_cut: 0.04, faded: 0.025, tiny: 0.04, jostled: 0.35}
data:
  - {layout: masks, share: 22, images: duts/data/DUTS-TR/DUTS-TR-Image, labels: duts/data/DUTS-TR/DUTS-TR-Mask}
  - {layout: masks, share: 8, images: duts/data/DUTS-TE/DUTS-TE-Image, labels: duts/data/DUTS-TE/DUTS-TE-Mask}
  - {layout: masks, share: 2, images: ecssd/data/ECSSD/images, labels: ecssd/data/ECSSD/ground_truth_mask}
  - {layout: davis, share: 20, images: davis/DAVIS/JPEGImages/480p, labels: davis/DAVIS/Annotations/480p}
  - {layout: voc, share: 16, images: voc07-trainval/VOCdevkit/VOC2007/JPEGImages, labels: voc07-trainval/VOCdevkit/VOC2007/Annotations}
  - {layout: yolo, share: 7, images: coco-people/coco/images, labels: coco-people/coco/labels}
  - {layout: coco, share: 1, images: coco-mini/val2017, labels: coco-mini/annotations/instances_val2017.json}
  - {layout: coco, share: 1, images: coco-mini/train2017, labels: coco-mini/annotations/instances_train2017.json}
  - {layout: mot, share: 2, images: mot15, labels: mot15}
  - {layout: mot, share: 3, images: mot16-11, labels: mot16-11}
  - {layout: mot, share: 3, images: mot16/data/MOT16/train, labels: mot16/data/MOT16/train}
  - {layout: visdrone, share: 7, images: visdrone/data/visdrone/det, labels: visdrone/data/visdrone/det/annotations}
  - {layout: voc, share: 4, images: hit-uav/normal_xml/JPEGImages, labels: hit-uav/normal_xml/Annotations}
  - {layout: yolo, share: 1, images: rsod/images, labels: rsod/labels}
  - {layout: jhmdb, share: 10, images: jhmdb/data, labels: jhmdb-boxes/jhmdb_annot.mat}
  - {layout: ucf24, share: 14, images: ucf101, labels: ucf101/boxes/finalAnnots.mat}
