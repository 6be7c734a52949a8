version: 2
partitions:
- name: gpu
  driver: 550.54.15
  gpus:
  - name: a100
    capability: '8.0'
  arch: x86_64
- name: big
  driver: 550.54.15
  gpus:
  - name: h100
    capability: '9.0'
  arch: x86_64
