# Adds the re-identification network to the model given as --init, or trains its own further.
# The rest of the model is left as it is. A batch is counted in groups of objects.
task: reid
steps: 5000
batch_size: 12
learning_rate: 6e-3
weight_decay: 0.05
architecture: {patch_size: 40}
data:
  - {layout: market1501, share: 30, images: market1501/Market-1501-v15.09.15/bounding_box_train, labels: market1501/Market-1501-v15.09.15/bounding_box_train}
  - {layout: eth80, share: 4, images: eth80, labels: eth80}
  - {layout: davis, share: 6, images: davis/DAVIS/JPEGImages/480p, labels: davis/DAVIS/Annotations/480p}
  - {layout: mot, share: 1, images: mot15, labels: mot15}
  - {layout: mot, share: 2.5, images: mot16-11, labels: mot16-11}
  - {layout: mot, share: 2.5, images: mot16/data/MOT16/train, labels: mot16/data/MOT16/train}
  - {layout: jhmdb, share: 7, images: jhmdb/data, labels: jhmdb-boxes/jhmdb_annot.mat}
  - {layout: ucf24, share: 10, images: ucf101, labels: ucf101/boxes/finalAnnots.mat}
  - {layout: masks, share: 15, images: duts/data/DUTS-TR/DUTS-TR-Image, labels: duts/data/DUTS-TR/DUTS-TR-Mask}
  - {layout: masks, share: 6, images: duts/data/DUTS-TE/DUTS-TE-Image, labels: duts/data/DUTS-TE/DUTS-TE-Mask}
  - {layout: voc, share: 7, images: voc07-trainval/VOCdevkit/VOC2007/JPEGImages, labels: voc07-trainval/VOCdevkit/VOC2007/Annotations}
  - {layout: visdrone, share: 6, images: visdrone/data/visdrone/det, labels: visdrone/data/visdrone/det/annotations}
  - {layout: voc, share: 2, images: hit-uav/normal_xml/JPEGImages, labels: hit-uav/normal_xml/Annotations}
  - {layout: yolo, share: 1, images: rsod/images, labels: rsod/labels}
