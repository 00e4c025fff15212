// Stands in for the NDK's header of this name, which FlatBuffers includes.

#ifndef TOOLS_CROSS_ANDROID_API_LEVEL_H_
#define TOOLS_CROSS_ANDROID_API_LEVEL_H_

#ifndef __ANDROID_API__
#define __ANDROID_API__ 24
#endif

#endif  // TOOLS_CROSS_ANDROID_API_LEVEL_H_
