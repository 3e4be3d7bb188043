#include "report/label_tree.hpp"

#include <algorithm>
#include <numeric>

namespace corebusy {

SharedLabel Labels::share(const Label& label, const std::string& stand_in) {
  std::shared_ptr<Label>& shared = shared_[label];
  if (shared) return shared;
  shared = std::make_shared<Label>(label);
  if (!stand_in.empty()) shared->name = stand_in;
  return shared;
}

void Labels::rename(const Label& label, std::string name) {
  if (const auto entry = shared_.extract(label)) entry.mapped()->name = std::move(name);
}

void Labels::forget_unused() {
  std::erase_if(shared_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

LabelTree::Sums& LabelTree::Sums::operator+=(const Sums& more) {
  for (const auto sum : {&Sums::weight, &Sums::cpu_ns, &Sums::clocked_ns, &Sums::cycles,
                         &Sums::lost_ns, &Sums::estimated, &Sums::thinned})
    this->*sum += more.*sum;
  return *this;
}

uint32_t LabelTree::add(uint32_t parent, const SharedLabel& label, const Sums& sums) {
  for (uint32_t node = children_.size() + 1; node < nodes_.size(); node++)  // after rest()
    children_.emplace(Edge(nodes_[node].parent, nodes_[node].label.get()), node);
  const auto [child, is_new] = children_.try_emplace({parent, label.get()}, nodes_.size());
  if (is_new) nodes_.push_back({parent, label});
  nodes_[child->second].sums += sums;
  return child->second;
}

LabelTree& LabelTree::operator+=(const LabelTree& other) {
  add_to_root(other.nodes_[root].sums);
  std::vector<uint32_t> places(other.nodes_.size(), root);
  for (uint32_t index = 1; index < places.size(); index++) {
    const Node& node = other.nodes_[index];
    places[index] = add(places[node.parent], node.label, node.sums);
  }
  return *this;
}

void LabelTree::keep_heaviest(size_t most_nodes) {
  if (nodes_.size() <= most_nodes + 1) return;
  const auto rank = [&](uint32_t node) { return std::pair(-nodes_[node].sums.weight, node); };
  std::vector<uint32_t> order(nodes_.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::nth_element(order, order.begin() + most_nodes, {}, rank);
  const auto first_dropped = rank(order[most_nodes]);

  constexpr uint32_t dropped = UINT32_MAX;
  std::vector<uint32_t> places(nodes_.size(), dropped);
  std::vector<Node> kept;
  kept.reserve(most_nodes + 1);
  kept.push_back(nodes_[root]);
  places[root] = root;
  for (uint32_t index = 1; index < nodes_.size(); index++) {
    const Node& node = nodes_[index];
    const uint32_t parent = places[node.parent];
    if (parent == dropped) continue;
    if (rank(index) < first_dropped) {
      places[index] = kept.size();
      kept.push_back({parent, node.label, node.sums});
    } else {
      kept[parent].sums.thinned += node.sums.weight;
    }
  }
  nodes_ = std::move(kept);
  rest();
}

}  // namespace corebusy
