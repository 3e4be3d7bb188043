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
  EXPECT_EQ(demangle("_ZThn8_N1A1fEv"), "non-virtual thunk to A::f()");
}

TEST(Demangle, LeavesOtherNamesAlone) {
  for (const std::string name : {"main", "i", "_Z", "_ZN3foo", "_Z999x"}) {
    EXPECT_EQ(demangle(name), name);
  }
}

// A<int, int>, then A<that, that> and so on. `first` numbers the back-reference to A.
std::string doubling_arguments(size_t first) {
  constexpr std::string_view digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string text = "1AIiiE";
  for (const char previous : digits.substr(first + 1)) {
    text += fmt::format("S{0}_IS{1}_S{1}_E", digits[first], previous);
  }
  return text;
}

TEST(Demangle, RefusesANameThatDoublesWithEachArgument) {
  const std::string name = "_Z1fI" + doubling_arguments(0) + "Evv";
  EXPECT_EQ(demangle(name), name);
}

TEST(Demangle, GivesUpOnAPackThatDoublesAndPrintsNothing) {
  const std::string name = "_Z1fIDp1BI" + doubling_arguments(1) + "EEvv";
  EXPECT_EQ(demangle(name), name);
  EXPECT_EQ(demangle("_Z3fooi"), "foo");
}

TEST(Demangle, GivesUpOnCountlessLifetimes) {
  const std::string name = "_RNvMINvC1a1bFGzzzzzzzzz_EuEu1f";
  EXPECT_EQ(demangle(name), name);
}

TEST(Demangle, SurvivesDeepNesting) {
  for (const std::string& name : {"_RINvC1a1b" + std::string(4000, 'R') + "uE",
                                  "_Z1fI" + std::string(4000, 'P') + "iEvv", std::string("_RB_")}) {
    EXPECT_EQ(demangle(name), name);
  }
}

TEST(Demangle, LettersInIdentifiersAreNoCodes) {
  EXPECT_EQ(demangle("_ZN3Api18ResponseDispatcher8dispatchEv"),
            "Api::ResponseDispatcher::dispatch");
  const std::string words = "disp_a_b_c_d_e_f_g_h_i_j_k_l_m_n_o_p_q_r";
  EXPECT_EQ(demangle(fmt::format("_Z{}{}v", words.size(), words)), words);
}

TEST(Demangle, LongParametersDoNotCostTheName) {
  EXPECT_EQ(demangle("_ZN1a1bE" + std::string(3000, 'i')), "a::b");
}

TEST(Demangle, KnowsBothOfRustsManglings) {
  const std::string legacy = "_ZN3app13Grid$LT$T$GT$3run17h0123456789abcdefE";
  EXPECT_EQ(demangle(legacy), "app::Grid<T>::run");
  EXPECT_EQ(demangle(legacy + ".llvm.123"), "app::Grid<T>::run");
  EXPECT_EQ(signature_of(legacy), "");
  EXPECT_EQ(demangle("_RINvCs1234_3app4spinyEB2_"), "app::spin::<u64>");
}

TEST(Demangle, SignatureHasParametersButNoReturnType) {
  EXPECT_EQ(signature_of("_ZNK1A1fEi.cold"), "A::f(int) const");
  EXPECT_EQ(signature_of("_Z4spinIiEvT_"), "spin<int>(int)");
  EXPECT_EQ(signature_of("main"), "");
}

}  // namespace
}  // namespace corebusy
