#include "probes/type_reader.hpp"

#include <bpf/btf.h>
#include <gmock/gmock.h>

#include "base/owned.hpp"
#include "errors.hpp"

namespace corebusy {
namespace {

// struct outer { int first; struct { const struct inner* found[2]; }; }, after many other types.
std::string sample_types() {
  const Owned<btf, btf__free> owner(btf__new_empty());
  btf* types = owner.get();
  const int number = btf__add_int(types, "int", 4, BTF_INT_SIGNED);
  for (int i = 0; i < 5000; i++) {
    btf__add_enum(types, ("outer" + std::to_string(i)).c_str(), 4);
    btf__add_enum_value(types, "value", i);
  }
  const int inner = btf__add_struct(types, "inner", 24);
  btf__add_field(types, "deep", number, 128, 0);
  const int array =
      btf__add_array(types, number, btf__add_ptr(types, btf__add_const(types, inner)), 2);
  const int unnamed = btf__add_struct(types, nullptr, 24);
  btf__add_field(types, "found", array, 64, 0);
  btf__add_struct(types, "outer", 40);
  btf__add_field(types, "first", number, 0, 3);
  btf__add_field(types, nullptr, unnamed, 128, 0);
  uint32_t size = 0;
  const auto* bytes = static_cast<const char*>(btf__raw_data(types, &size));
  return {bytes, size};
}

TEST(TypeReader, FindsMembersThroughUnnamedStructsPointersAndArrays) {
  const std::string bytes = sample_types();
  TypeReader types = TypeReader(bytes);
  const TypeReader::Member found = types.member(types.find(BTF_KIND_STRUCT, "outer"), "found");
  EXPECT_EQ(found.offset, 24);
  EXPECT_EQ(types.size_of(found.type), 24);
  EXPECT_EQ(types.member(found.type, "deep").offset, 16);
  EXPECT_EQ(types.enumerator("outer4321", "value"), 4321);
}

TEST(TypeReader, NamesWhatIsMissingHoweverShortTheFileIs) {
  const std::string whole = sample_types();
  EXPECT_THAT(error_of([&] { TypeReader(whole).member(1, "nothing"); }),
              testing::HasSubstr("'nothing'"));
  for (size_t size = 0; size < whole.size() - 100; size += 4999) {
    const std::string bytes = whole.substr(0, size);
    EXPECT_THAT(error_of([&] { TypeReader(bytes).find(BTF_KIND_STRUCT, "outer"); }),
                testing::HasSubstr("--btf"));
  }
}

}  // namespace
}  // namespace corebusy
