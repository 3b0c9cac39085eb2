#include "cloud/iam/iam_fixture.h"
#include "cloud/iam/members.h"

namespace tutti::iam {
namespace {

using testing::ElementsAre;
using testing::Pair;

constexpr const char* kPublicKey =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

class AccountsTest : public IamTest {
 protected:
  StatusOr<v1::Account> Edit(const std::string& name, const std::function<void(v1::AccountSpec&)>& edit,
                             const core::Caller& caller) {
    return test_.Update<v1::Account>(
        AccountKey(name), [&](v1::Account& a) { edit(*a.mutable_spec()); }, caller);
  }

  StatusOr<v1::Project> Add(const std::string& account, v1::Role role, const core::Caller& caller) {
    v1::AddMemberRequest request;
    request.set_project("ada");
    request.set_name(account);
    request.set_role(role);
    return Ask(AddMember, request, caller);
  }

  StatusOr<std::vector<std::string>> KeysOf(const std::vector<std::string>& accounts,
                                            const core::Caller& caller) {
    core::Reader reader(test_.cloud(), caller);
    return SshKeysOf(reader, "ada", accounts);
  }
};

TEST_F(AccountsTest, NamesAndAddressesAreUniqueInAnyCase) {
  ASSERT_OK(Enrol("Ada", "Ada@Example.org"));
  EXPECT_ERROR(Enrol("aDA"), kAlreadyExists, "aDA");
  EXPECT_ERROR(Enrol("bob", " ada@example.ORG "), kAlreadyExists, "e-mail");
  EXPECT_OK(Enrol("bob"));
  EXPECT_OK(Enrol("eve"));
}

TEST_F(AccountsTest, RefusesMalformedAddresses) {
  for (const char* email : {"ada", "ada@", "@example.org", "a@b@example.org", "a b@example.org", "a@example",
                            "a@example..org", "Ada <a@example.org>"}) {
    EXPECT_ERROR(Enrol("ada", email), kInvalidArgument, "not an e-mail address") << email;
  }
  EXPECT_OK(Enrol("ada", "o'hara+lab@mail.example.org"));
}

TEST_F(AccountsTest, EnrolmentIsAllOrNothing) {
  test_.AddProject("taken");
  EXPECT_ERROR(Enrol("taken"), kAlreadyExists, "project");
  EXPECT_ERROR(test_.Get<v1::Account>(AccountKey("taken")), kNotFound, "");

  EXPECT_EQ(Must(Enrol("ada")).project(), "ada");
  EXPECT_THAT(As("ada").roles, ElementsAre(Pair("ada", v1::OWNER)));
}

TEST_F(AccountsTest, AHolderChangesKeysButGainsNoRights) {
  ASSERT_OK(Enrol("ada"));
  ASSERT_OK(Enrol("bob"));
  const core::Caller ada = As("ada");
  const auto add_key = [](v1::AccountSpec& spec) { spec.add_ssh_keys(std::string(kPublicKey) + "\r\n"); };
  EXPECT_THAT(Must(Edit("ada", add_key, ada)).spec().ssh_keys(), ElementsAre(kPublicKey));
  EXPECT_ERROR(Edit("bob", add_key, ada), kNotFound, "");
  EXPECT_ERROR(Edit(
                   "ada", [](auto& spec) { spec.set_administrator(true); }, ada),
               kPermissionDenied, "");
  EXPECT_ERROR(Edit(
                   "ada", [](auto& spec) { spec.set_is_operator(true); }, ada),
               kPermissionDenied, "");
  EXPECT_ERROR(test_.Delete(AccountKey("ada"), ada), kPermissionDenied, "");
}

TEST_F(AccountsTest, OnlyOwnersChooseMembers) {
  for (const char* name : {"ada", "bob", "eve"}) ASSERT_OK(Enrol(name));
  EXPECT_ERROR(Add("bob", v1::OWNER, As("bob")), kNotFound, "");
  ASSERT_OK(Add("BOB", v1::ROLE_UNSPECIFIED, As("ada")));
  EXPECT_EQ(As("bob").RoleIn("ada"), v1::EDITOR);
  EXPECT_ERROR(Add("eve", v1::VIEWER, As("bob")), kPermissionDenied, "");
  EXPECT_EQ(Must(Add("bob", v1::VIEWER, As("ada"))).spec().members_size(), 2);
  EXPECT_EQ(As("bob").RoleIn("ada"), v1::VIEWER);

  v1::RemoveMemberRequest removal;
  removal.set_project("ada");
  removal.set_name("bob");
  ASSERT_OK(Ask(RemoveMember, removal, As("ada")));
  EXPECT_EQ(As("bob").RoleIn("ada"), v1::ROLE_UNSPECIFIED);
}

TEST_F(AccountsTest, KeysOfOutsidersLookLikeThoseOfNobody) {
  ASSERT_OK(Enrol("ada"));
  const Status while_missing = KeysOf({"bob"}, As("ada")).status();
  ASSERT_OK(Enrol("bob"));
  ASSERT_OK(Edit(
      "bob", [](auto& spec) { spec.add_ssh_keys(kPublicKey); }, As("bob")));
  EXPECT_ERROR(while_missing, kNotFound, "bob");
  EXPECT_EQ(KeysOf({"bob"}, As("ada")).status(), while_missing);

  ASSERT_OK(Add("bob", v1::VIEWER, As("ada")));
  EXPECT_THAT(Must(KeysOf({"bob", "Bob"}, As("ada"))), ElementsAre(kPublicKey));
}

TEST_F(AccountsTest, SignUpMakesAnAccountThatItsNumberFinds) {
  const v1::Account made = Must(test_.Commit(
      [](core::Transaction& txn) { return SignUp(txn, " FarmerJo ", "jo@example.org", "a hash"); }));
  EXPECT_TRUE(made.status().has_password());
  ASSERT_OK(Enrol("eve"));
  EXPECT_EQ(Must(Ask(GetAccountByNumber, made.metadata().number(), As("farmerjo"))).metadata().name(),
            "FarmerJo");
  EXPECT_ERROR(Ask(GetAccountByNumber, made.metadata().number(), As("eve")), kNotFound, "does not exist");
}

TEST_F(AccountsTest, DeletionTakesTokensProjectAndMembershipsAlong) {
  ASSERT_OK(Enrol("ada"));
  ASSERT_OK(Enrol("bob"));
  ASSERT_OK(Add("bob", v1::EDITOR, As("ada")));
  const v1::IssuedToken token = Must(TokenFor("bob"));
  ASSERT_OK(test_.Commit([](core::Transaction& txn) { return DeleteAccount(txn, "bob", {}); }));
  EXPECT_ERROR(Present(token.token()), kUnauthenticated, "revoked");
  for (const core::Key& key :
       {AccountKey("bob"), TokenKey(token.name()), core::KeyFor<v1::Project>("", "bob")}) {
    test_.WaitUntilGone(key);
  }

  // Whoever takes the name next inherits nothing.
  ASSERT_OK(Enrol("bob"));
  EXPECT_THAT(As("bob").roles, ElementsAre(Pair("bob", v1::OWNER)));
  EXPECT_ERROR(Present(token.token()), kUnauthenticated, "revoked");
}

}  // namespace
}  // namespace tutti::iam
