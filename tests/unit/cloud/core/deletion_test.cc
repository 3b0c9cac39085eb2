#include "cloud/core/fixture.h"

namespace tutti::test {
namespace {

using ::testing::IsEmpty;

TEST_F(Engine, EachKindOfReferenceHasItsEffectOnDeletion) {
  Must(Create(MakeToy("target")));
  Must(Create(MakeToy("other")));
  Must(Create(MakeToy("user", "needs: 'default/target'")));
  Must(Create(MakeToy("follower", "dies_with: 'target'")));
  Must(Create(MakeToy("copy", "copy_of: 'target'")));
  Must(
      Create(MakeToy("social", "friends {toy: 'target' note: 'goes'} friends {toy: 'other' note: 'stays'}")));
  EXPECT_ERROR(Delete(ToyKey("target")), kFailedPrecondition, "in use by toy default/user");

  ASSERT_OK(Delete(ToyKey("user")));
  ASSERT_OK(Delete(ToyKey("target")));
  WaitUntilGone(ToyKey("target"));
  EXPECT_ERROR(Get<Toy>(ToyKey("follower")), kNotFound, "");
  EXPECT_OK(Update<Toy>(ToyKey("copy"), [](Toy& toy) { toy.mutable_spec()->set_cores(1); }));
  const Toy social = Must(Get<Toy>(ToyKey("social")));
  ASSERT_EQ(social.spec().friends_size(), 1);
  EXPECT_EQ(social.spec().friends(0).note(), "stays");
}

TEST_F(Engine, ChildrenGoWithTheirOwnerUnlessAStrangerUsesOne) {
  Must(Create(MakeToy("owner")));
  Must(Commit([](core::Transaction& txn) {
    return txn.Create(MakeToy("child", "needs: 'owner'"), {ToyKey("owner")});
  }));
  Must(Update<Toy>(ToyKey("owner"), [](Toy& toy) { toy.mutable_spec()->set_needs("child"); }));
  Must(Create(MakeToy("stranger", "needs: 'child'")));
  EXPECT_ERROR(Delete(ToyKey("owner")), kFailedPrecondition,
               "toy default/child is in use by toy default/stranger");

  ASSERT_OK(Delete(ToyKey("stranger")));
  ASSERT_OK(Delete(ToyKey("owner")));
  WaitUntilGone(ToyKey("owner"));
  for (const char* prefix : {"resource/toy/", "holder/", "child/", "pin/", "index/", "usage/"})
    EXPECT_THAT(KeysUnder(prefix), IsEmpty());
}

TEST_F(Engine, AProjectGoesOnlyEmptyOrByForce) {
  // More than one transaction can mark, each in use by the next.
  for (int index = 0; index < 70; ++index) {
    Must(Create(MakeToy(fmt::format("t{}", index), index == 0 ? "" : fmt::format("needs: 't{}'", index - 1),
                        "blue")));
  }
  const core::Key blue = core::KeyFor<v1::Project>("", "blue");
  EXPECT_ERROR(Delete(blue), kFailedPrecondition, "still holds 70 resource(s)");
  EXPECT_ERROR(Delete(blue, Tenant("blue", v1::OWNER)), kPermissionDenied, "administrator");
  EXPECT_ERROR(Delete(core::KeyFor<v1::Project>("", "default")), kFailedPrecondition, "always exists");

  ASSERT_OK(Commit([&](core::Transaction& txn) { return txn.Delete(blue, {.force = true}); }));
  EXPECT_FALSE(Create(MakeToy("late", "", "blue")).ok());
  WaitUntilGone(blue);
  EXPECT_THAT(KeysUnder("resource/toy/"), IsEmpty());
  EXPECT_THAT(KeysUnder("usage/"), IsEmpty());
}

TEST_F(Engine, ResourcesThatNeedEachOtherStillGoWithTheirProject) {
  Must(Create(MakeToy("a", "", "blue")));
  Must(Create(MakeToy("b", "friends {toy: 'a'}", "blue")));
  Must(Update<Toy>(ToyKey("a", "blue"), [](Toy& toy) { toy.mutable_spec()->add_friends()->set_toy("b"); }));
  const core::Key blue = core::KeyFor<v1::Project>("", "blue");
  ASSERT_OK(Commit([&](core::Transaction& txn) { return txn.Delete(blue, {.force = true}); }));
  WaitUntilGone(blue);
  EXPECT_THAT(KeysUnder("holder/"), IsEmpty());
}

}  // namespace
}  // namespace tutti::test
