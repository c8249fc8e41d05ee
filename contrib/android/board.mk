# fleetprof's add-to-android wrote this file, and rewrites it in each update.

ifneq ($(TARGET_BUILD_VARIANT),user)
# Android 11 has an older name for the variable.
ifeq ($(PLATFORM_SDK_VERSION),30)
BOARD_PLAT_PRIVATE_SEPOLICY_DIR += external/fleetprof/sepolicy
else
SYSTEM_EXT_PRIVATE_SEPOLICY_DIRS += external/fleetprof/sepolicy
endif
endif
