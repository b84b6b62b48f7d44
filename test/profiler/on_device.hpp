#pragma once

#include <gmock/gmock.h>

#include <string>

#include "ck/instance.hpp"

namespace ck::profiler {

class OnDevice : public testing::Test {
  void SetUp() override {
    if (const std::string reason = why_device_unusable(); !reason.empty()) GTEST_SKIP() << reason;
  }
};

}  // namespace ck::profiler
