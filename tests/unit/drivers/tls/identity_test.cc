#include "drivers/tls/identity.h"

#include <openssl/x509v3.h>

#include "drivers/tls/x509.h"
#include "testing/status.h"

namespace tutti::tls {
namespace {

class IdentityTest : public testing::Test {
 protected:
  StatusOr<IdentityFiles> Ensure(const std::vector<std::string>& names = {"cloud.example"}) {
    return EnsureGeneratedIdentity(folder_.path(), names, now_);
  }

  std::string Contents(const std::string& name) { return Must(ReadFile(folder_.path() / name)); }

  // Verifies as a strict client would.
  bool IsTrustedFor(const std::string& host) {
    const Certificate authority = ParseCertificate(Contents("ca.crt"));
    const Certificate server = ParseCertificate(Contents("server.crt"));
    const std::unique_ptr<X509_STORE, FreeWith<X509_STORE_free>> store(X509_STORE_new());
    const std::unique_ptr<X509_STORE_CTX, FreeWith<X509_STORE_CTX_free>> check(X509_STORE_CTX_new());
    X509_STORE_add_cert(store.get(), authority.get());
    X509_STORE_CTX_init(check.get(), store.get(), server.get(), nullptr);
    X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_SERVER);
    X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_X509_STRICT);
    X509_STORE_CTX_set_time(check.get(), 0, ToUnixSeconds(now_));
    X509_VERIFY_PARAM* wanted = X509_STORE_CTX_get0_param(check.get());
    if (X509_VERIFY_PARAM_set1_ip_asc(wanted, host.c_str()) != 1) {
      X509_VERIFY_PARAM_set1_host(wanted, host.data(), host.size());
    }
    return X509_verify_cert(check.get()) == 1;
  }

  TemporaryDirectory folder_ = Must(TemporaryDirectory::Make());
  Time now_ = SystemClock().Now();
};

TEST_F(IdentityTest, IsTrustedForItsNamesOnly) {
  ASSERT_OK(Ensure({"Cloud.Example", "192.0.2.7", "2001:DB8:0::1"}));
  for (const char* host : {"cloud.example", "localhost", "192.0.2.7", "2001:db8::1"}) {
    EXPECT_TRUE(IsTrustedFor(host)) << host;
  }
  EXPECT_FALSE(IsTrustedFor("other.example"));
  EXPECT_FALSE(IsTrustedFor("192.0.2.8"));
}

TEST_F(IdentityTest, OnlyTheOwnerReadsTheKeys) {
  using std::filesystem::perms;
  ASSERT_OK(Ensure());
  for (const char* name : {"ca.key", "server.key"}) {
    EXPECT_EQ(status(folder_.path() / name).permissions(), perms::owner_read | perms::owner_write);
  }
}

TEST_F(IdentityTest, StaysWhileNothingChanges) {
  ASSERT_OK(Ensure({"Cloud.Example", "::0:1"}));
  const std::string first = Contents("server.crt");
  now_ += std::chrono::days(200);
  ASSERT_OK(Ensure({"::1", "cloud.example"}));
  EXPECT_EQ(Contents("server.crt"), first);
}

TEST_F(IdentityTest, FollowsNewNamesUnderTheSameAuthorityAndKey) {
  ASSERT_OK(Ensure());
  const std::string kept = Contents("ca.crt") + Contents("server.key");
  ASSERT_OK(Ensure({"moved.example"}));
  EXPECT_TRUE(IsTrustedFor("moved.example"));
  EXPECT_FALSE(IsTrustedFor("cloud.example"));
  EXPECT_EQ(Contents("ca.crt") + Contents("server.key"), kept);
}

TEST_F(IdentityTest, IsRenewedBeforeItEnds) {
  ASSERT_OK(Ensure());
  now_ += kServerLifetime - kRenewalMargin / 2;
  ASSERT_OK(Ensure());
  now_ += kRenewalMargin;
  EXPECT_TRUE(IsTrustedFor("cloud.example"));
}

TEST_F(IdentityTest, FollowsANewAuthority) {
  ASSERT_OK(Ensure());
  ASSERT_OK(RemovePath(folder_.path() / "ca.crt"));
  ASSERT_OK(Ensure());
  EXPECT_TRUE(IsTrustedFor("cloud.example"));
}

TEST_F(IdentityTest, ADamagedAuthorityIsNotReplaced) {
  ASSERT_OK(Ensure());
  ASSERT_OK(RemovePath(folder_.path() / "ca.key"));
  EXPECT_ERROR(Ensure(), kFailedPrecondition, "restore it");
}

TEST_F(IdentityTest, RefusesWhatIsNoName) {
  EXPECT_ERROR(Ensure({"a,IP:192.0.2.1"}), kInvalidArgument, "cannot go into a certificate");
}

TEST_F(IdentityTest, SaysWhatIsWrongWithAnOperatorsFiles) {
  const IdentityFiles files = Must(Ensure());
  EXPECT_OK(CheckIdentity(files, now_));
  EXPECT_ERROR(CheckIdentity({files.key, files.key}, now_), kInvalidArgument, "holds no certificate");
  EXPECT_ERROR(CheckIdentity({files.certificate, files.certificate}, now_), kInvalidArgument,
               "no private key");
  EXPECT_ERROR(CheckIdentity({files.certificate, folder_.path() / "ca.key"}, now_), kInvalidArgument,
               "is not the key of");
  EXPECT_ERROR(CheckIdentity(files, now_ + kServerLifetime), kOutOfRange, "expired");
}

}  // namespace
}  // namespace tutti::tls
