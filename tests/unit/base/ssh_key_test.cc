#include "base/ssh_key.h"

#include "base/strings.h"
#include "testing/status.h"

namespace tutti {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

std::string KeyData(char filler) {
  return Base64Encode("\0\0\0\x0bssh-ed25519\0\0\0\x20"s + std::string(32, filler));
}

TEST(SshKeys, AreTheSameHoweverTheyWerePasted) {
  const std::string line = "ssh-ed25519 " + KeyData('a') + " me at home";
  for (const std::string& pasted :
       {line, line + "\n", line + "\r\n", "\xEF\xBB\xBF  " + line, "# mine\n\n" + line + "\n" + line}) {
    EXPECT_THAT(Must(ParseSshPublicKeys(pasted)), ElementsAre(line));
  }
}

TEST(SshKeys, AreReadFromPuttysBlock) {
  const std::string data = KeyData('b');
  EXPECT_THAT(Must(ParseSshPublicKeys("---- BEGIN SSH2 PUBLIC KEY ----\r\nComment: \"mine\"\r\n" +
                                      data.substr(0, 40) + "\r\n" + data.substr(40) +
                                      "\r\n---- END SSH2 PUBLIC KEY ----\r\n")),
              ElementsAre("ssh-ed25519 " + data));
}

TEST(SshKeys, APrivateKeyIsRefusedAndNotRepeated) {
  const Status status = ParseSshPublicKeys("-----BEGIN OPENSSH PRIVATE KEY-----\nc2VjcmV0\n").status();
  EXPECT_ERROR(status, kInvalidArgument, "private key");
  EXPECT_THAT(MessageOf(status), ::testing::Not(::testing::HasSubstr("c2VjcmV0")));
}

TEST(SshKeys, WhatWasAcceptedIsAcceptedAgain) {
  const std::string bare = "ssh-ed25519 " + KeyData('a');
  for (const char* comment : {" PRIVATE\tKEY", " PRIVATE KEY"}) {
    EXPECT_THAT(Must(ParseSshPublicKeys(bare + comment)), ElementsAre(bare + " PRIVATE KEY"));
  }
  EXPECT_ERROR(ParseSshPublicKeys(bare + " -----BEGIN PRIVATE\tKEY-----"), kInvalidArgument, "private key");
}

TEST(SshKeys, DamageIsNamed) {
  EXPECT_ERROR(ParseSshPublicKeys("ssh-ed25519 " + KeyData('a').substr(0, 48)), kInvalidArgument,
               "cut short");
  EXPECT_ERROR(ParseSshPublicKeys("ssh-rsa " + KeyData('a')), kInvalidArgument, "damaged");
  EXPECT_ERROR(ParseSshPublicKeys("ssh-ed25519 " + KeyData('a') + "\nhello"), kInvalidArgument,
               "key 2 is not");
  EXPECT_ERROR(ParseSshPublicKeys(" \n"), kInvalidArgument, "empty");
}

}  // namespace
}  // namespace tutti
