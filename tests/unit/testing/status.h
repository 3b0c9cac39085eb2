// Assertions on Status and StatusOr.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/log.h"
#include "base/status.h"

namespace tutti {

inline ::testing::AssertionResult Succeeded(const Status& status) {
  return status.ok() ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << status.ToString();
}

inline ::testing::AssertionResult FailedWith(const Status& status, StatusCode code, std::string_view words) {
  if (status.code() == code && MessageOf(status).find(words) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "got " << status.ToString();
}

// The value of a result that a test cannot go on without.
template <class T>
T Must(StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace tutti

#define ASSERT_OK(...) ASSERT_TRUE(::tutti::Succeeded(::tutti::StatusOf(__VA_ARGS__)))
#define EXPECT_OK(...) EXPECT_TRUE(::tutti::Succeeded(::tutti::StatusOf(__VA_ARGS__)))

// EXPECT_ERROR(ParseSize("1X"), kInvalidArgument, "unknown unit");
#define EXPECT_ERROR(result, code, words) \
  EXPECT_TRUE(::tutti::FailedWith(::tutti::StatusOf(result), ::absl::StatusCode::code, words))
