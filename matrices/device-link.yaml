# Link inputs are options too: which library does the device link lack? It needs no GPU to say.
flags: -arch=sm_native
axes:
  libraries: ["", -lm, -lhelper]
cases:
  - name: device_link
    dir: ../reproducers/device_link
    build: make
    run: ./app
