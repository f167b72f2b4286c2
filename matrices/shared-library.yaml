# A CMake project that fails in one build type, and which one depends on two flags whose defaults
# changed in toolkit 13. It needs that toolkit; what gcc inlines has a part in it too.
flags: -arch=sm_native
axes:
  build: [Release, Debug, RelWithDebInfo, MinSizeRel]
cases:
  - name: shared_library                # fails in Debug
    cmake: ../reproducers/shared_library
    run: ./app
  - name: shared_library_before_13      # fails in MinSizeRel
    cmake: ../reproducers/shared_library
    run: ./app
    flags: -static-global-template-stub=false -device-entity-has-hidden-visibility=false
