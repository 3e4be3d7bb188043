#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace corebusy {

// What a node of a LabelTree stands for: a process, a function, a cause or a culprit.
struct Label {
  std::string name;
  std::string detail;  // a cgroup, or a function's file
  int pid = -1;
  bool kernel = false;
  bool inlined = false;

  auto operator<=>(const Label&) const = default;
};
using SharedLabel = std::shared_ptr<const Label>;

// Keeps one copy of each label that some tree uses.
class Labels {
 public:
  // Until it is renamed, a label with a `stand_in` is shown under that name.
  SharedLabel share(const Label& label, const std::string& stand_in = "");
  void rename(const Label& label, std::string name);
  void forget_unused();

 private:
  std::map<Label, std::shared_ptr<Label>> shared_;
};

// Sums by path, such as a call stack. A node's sums include those of the nodes below it, so it
// stays right when they are dropped.
class LabelTree {
 public:
  struct Sums {
    double weight = 0;  // decides which nodes are kept
    double cpu_ns = 0;
    double clocked_ns = 0;
    double cycles = 0;
    double lost_ns = 0;
    double estimated = 0;  // the part of the weight that is an estimate
    double thinned = 0;    // the weight of the children that were dropped

    Sums& operator+=(const Sums& more);
  };
  struct Node {
    uint32_t parent = 0;  // always an earlier node
    SharedLabel label;
    Sums sums;
  };
  static constexpr uint32_t root = 0;

  // Adds to a child of `parent` alone, and returns that child.
  uint32_t add(uint32_t parent, const SharedLabel& label, const Sums& sums);
  void add_to_root(const Sums& sums) { nodes_[root].sums += sums; }
  LabelTree& operator+=(const LabelTree& other);

  void keep_heaviest(size_t most_nodes);
  // Frees the memory that only adding needs.
  void rest() { children_ = Children(); }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  using Edge = std::pair<uint32_t, const Label*>;
  struct EdgeHash {
    size_t operator()(const Edge& edge) const {
      return std::hash<const Label*>{}(edge.second) + size_t{edge.first} * 0x9e3779b97f4a7c15;
    }
  };
  using Children = std::unordered_map<Edge, uint32_t, EdgeHash>;

  std::vector<Node> nodes_{1};
  Children children_;
};

}  // namespace corebusy
