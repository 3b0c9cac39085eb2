// Randomness, ids and hashes, from libsodium. All are thread-safe.
#pragma once

#include <string>
#include <string_view>

namespace tutti {

// Call before using libsodium directly.
void InitSodium();

std::string RandomBytes(size_t count);

// A random (version 4) UUID in lower case.
std::string NewUuid();

// Whether the text has the 8-4-4-4-12 form, in either case.
bool IsUuid(std::string_view text);

// 32 bytes.
std::string Sha256(std::string_view bytes);

// Takes the same time wherever the two differ.
bool SecretsEqual(std::string_view a, std::string_view b);

}  // namespace tutti
