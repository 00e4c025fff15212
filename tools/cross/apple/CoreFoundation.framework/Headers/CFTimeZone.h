// The few functions of CoreFoundation that Abseil calls, for a build without
// Apple's SDK. CoreFoundation.tbd says where a Mac has them.

#ifndef TOOLS_CROSS_APPLE_COREFOUNDATION_FRAMEWORK_HEADERS_CFTIMEZONE_H_
#define TOOLS_CROSS_APPLE_COREFOUNDATION_FRAMEWORK_HEADERS_CFTIMEZONE_H_

using CFIndex = long;
using CFStringEncoding = unsigned;
using CFStringRef = const struct CFString*;
using CFTimeZoneRef = const struct CFTimeZone*;

constexpr CFStringEncoding kCFStringEncodingUTF8 = 0x08000100;

extern "C" {
CFTimeZoneRef CFTimeZoneCopyDefault();
CFStringRef CFTimeZoneGetName(CFTimeZoneRef);
CFIndex CFStringGetLength(CFStringRef);
CFIndex CFStringGetMaximumSizeForEncoding(CFIndex, CFStringEncoding);
unsigned char CFStringGetCString(CFStringRef, char*, CFIndex, CFStringEncoding);
void CFRelease(const void*);
}

#endif  // TOOLS_CROSS_APPLE_COREFOUNDATION_FRAMEWORK_HEADERS_CFTIMEZONE_H_
