#include "cloud/hosting/user_data.h"
#include "reconcile/hosting/hosting_rig.h"

namespace tutti {
namespace {

using Spec = v1::ServerTemplateSpec;

class TemplateTest : public HostingTest {
 protected:
  StatusOr<v1::ServerTemplate> CreateEdited(const std::function<void(Spec&)>& edit) {
    v1::ServerTemplate recipe = HostingRig::Template("edited");
    edit(*recipe.mutable_spec());
    return cloud.Create(recipe);
  }
};

TEST_F(TemplateTest, MistakesAreRefusedByName) {
  const std::vector<std::pair<std::string, std::function<void(Spec&)>>> mistakes = {
      {"spec.image is required", [](Spec& spec) { spec.clear_image(); }},
      {"start_script is required", [](Spec& spec) { spec.set_start_script(" \n"); }},
      {"cloud-config", [](Spec& spec) { spec.set_start_script("#cloud-config\n"); }},
      {"longer than", [](Spec& spec) { spec.set_start_script(std::string(65 * kKiB, ':')); }},
      {"data_folder", [](Spec& spec) { spec.set_data_folder("/"); }},
      {"data_folder", [](Spec& spec) { spec.set_data_folder("data"); }},
      {"data_folder", [](Spec& spec) { spec.set_data_folder("/my data"); }},
      {"data_folder", [](Spec& spec) { spec.set_data_folder("/srv/.."); }},
      {"needs 1 to 4", [](Spec& spec) { spec.clear_ports(); }},
      {"from 1 to 65535", [](Spec& spec) { spec.add_ports()->set_number(65536); }},
      {"7777 twice", [](Spec& spec) { spec.add_ports()->set_number(7777); }},
      {"spec.sizes has 0", [](Spec& spec) { spec.clear_sizes(); }},
      {"size 1 twice", [](Spec& spec) { spec.mutable_sizes(1)->set_instance_size(1); }},
      {"1 or more", [](Spec& spec) { spec.mutable_sizes(1)->set_instance_size(0); }},
      {"needs cores", [](Spec& spec) { spec.mutable_sizes(1)->clear_cores(); }},
      {"give a unit", [](Spec& spec) { spec.mutable_sizes(1)->set_memory_bytes(512); }},
      {"give a unit", [](Spec& spec) { spec.mutable_sizes(1)->set_disk_bytes(2); }},
  };
  for (const auto& [words, edit] : mistakes)
    EXPECT_ERROR(CreateEdited(edit), kInvalidArgument, words) << words;
  EXPECT_ERROR(CreateEdited([](Spec& spec) { spec.set_image("absent"); }), kNotFound, "absent");
}

TEST_F(TemplateTest, AScriptSavedOnWindowsRunsAsACleanOne) {
  const auto recipe = Must(
      CreateEdited([](Spec& spec) { spec.set_start_script("\xEF\xBB\xBF#!/bin/bash\r\nexec game\r\n"); }));
  EXPECT_THAT(hosting::UserDataFor(recipe.spec()), testing::HasSubstr("'\n#!/bin/bash\nexec game\n"));
}

TEST_F(TemplateTest, TenantsOnlyReadThem) {
  const core::Key key = core::KeyFor<v1::ServerTemplate>("", "game");
  EXPECT_OK(cloud.Get<v1::ServerTemplate>(key, rig.ann));
  EXPECT_ERROR(cloud.Create(HostingRig::Template("mine"), rig.ann), kPermissionDenied, "administrator");
  EXPECT_ERROR(cloud.Delete(key, rig.ann), kPermissionDenied, "");
}

TEST_F(TemplateTest, OneInUseStaysAndItsChangesLeaveServersAlone) {
  Must(rig.Create("world"));
  rig.Ready();
  const core::Key key = core::KeyFor<v1::ServerTemplate>("", "game");
  EXPECT_ERROR(cloud.Delete(key), kFailedPrecondition, "in use by hosted-server ann/world");
  EXPECT_ERROR(cloud.Delete(core::KeyFor<v1::Image>("", "game")), kFailedPrecondition, "in use");
  Must(cloud.Update<v1::ServerTemplate>(
      key, [](v1::ServerTemplate& recipe) { recipe.mutable_spec()->mutable_sizes()->DeleteSubrange(0, 1); }));
  ASSERT_OK(rig.Restart());
  rig.Ready();
  EXPECT_EQ(rig.Machine().status().memory_bytes(), 128 * kMiB);
}

}  // namespace
}  // namespace tutti
