#include "symbols/demangle.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace corebusy {
namespace {

TEST(Demangle, GivesTheNameAlone) {
  EXPECT_EQ(demangle("_Z3fooi"), "foo");
  EXPECT_EQ(demangle("_ZL5localv.cold"), "local");
  EXPECT_EQ(demangle("_Z4spinIiEvT_"), "spin<int>");
  EXPECT_EQ(demangle("_Z4nameB5cxx11v"), "name[abi:cxx11]");
  EXPECT_EQ(demangle("_ZNK2ns6WidgetclEi"), "ns::Widget::operator()");
  EXPECT_EQ(demangle("_ZN12_GLOBAL__N_14workEv"), "(anonymous namespace)::work");
  EXPECT_EQ(demangle("_ZNSt6vectorIiSaIiEE9push_backERKi"),
            "std::vector<int, std::allocator<int> >::push_back");
  EXPECT_EQ(demangle("_ZZ4mainENKUlvE_clEv"), "main::{lambda()#1}::operator()");
  EXPECT_EQ(demangle("_ZThn8_N1A1fEv"), "non-virtual thunk to A::f");
}

TEST(Demangle, LeavesOtherNamesAlone) {
  for (const std::string name : {"main", "i", "_Z", "_ZN3foo", "_Z999x"}) {
    EXPECT_EQ(demangle(name), name);
  }
}

TEST(Demangle, RefusesANameThatDoublesWithEachArgument) {
  std::string name = "_Z1fI1AIiiE";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    name += fmt::format("S0_IS{0}_S{0}_E", previous);
  }
  name += "Evv";
  EXPECT_EQ(demangle(name), name);
}

}  // namespace
}  // namespace corebusy
