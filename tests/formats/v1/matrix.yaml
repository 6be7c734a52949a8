version: 1
base: [rocky9, ubuntu2204]
cuda: [11.8, 12.8]
driver: [570.124.06]
target: [target.yaml]
frameworks: [[torch, deepspeed]]
engine: [apptainer]
variant: {fabric: {infiniband: true}}
defaults: {pip: [tqdm]}
exclude: [{base: ubuntu2204}]
include: [{base: debian12, cuda: 13.0, frameworks: none}]
