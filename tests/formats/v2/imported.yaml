version: 1
python: '3.11'
frameworks:
- torch==2.4.1
pip:
- timm==0.9.*
- six
- requests[socks]
- lab @ .#project
moved_pins:
- timm==0.9.2
