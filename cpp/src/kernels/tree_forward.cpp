// The search with no backward side, as when the columns outnumber the rows. It visits every model.

#include "kernels/tree_walk.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// A pivot or an RSS must be this multiple of its error bound. The bounds are of first order, and
// hold only while errors are small.
constexpr double kLeastMultipleOfError = 1e4;

class ForwardSearch : Walk {
 public:
  explicit ForwardSearch(const Tree& tree) : Walk(tree) {}
  void search() {
    run([&](Node& root) { visit(root); });
  }

 private:
  // Nothing limits the conditioning, so the rounding error is tracked: an entry of
  // the Gram matrix is off by at most `rounding` times the growths of its row and its column.
  void visit(Node& node) {
    const double rounding = tree_.rounding;
    const std::ptrdiff_t stride = node.frame->width;
    for (int j = node.frame->count - 1; node.most > 0 && node.undecided > 0; --j) {
      if (node.open[j] == 0) continue;
      ++nodes_;
      const int width = padded(j + 1);
      const double* limits = this->limits(node);
      const double least_rss =
          node.forward.rss - (rounding * node.response_growth * node.response_growth);
      if (node.most == 1) {
        finish(node, width, least_rss, limits[1]);
        return;
      }
      work_ += work_to_step_forward(width);
      if (work_ > next_poll_) poll(node, j);
      if (stopped_) return;
      double* const top = arena_.top;
      Node child;
      start_child(node, child, static_cast<int>(stride));
      __builtin_memset(child.open + width, 0, sizeof(double) * (stride - width));
      bool sound = true;
      if (enter(node, child, j, [&](const Node& from, int column) {
            return sound = take_in(from, child, column, width);
          })) {
        for_rivals(child, j, [&](int column) { close(child, column); });
        const double rss =
            child.forward.rss - (rounding * child.response_growth * child.response_growth);
        if (rss <= limits[child.depth - node.depth])
          tree_.host->record(path_, pivots_, child.depth, rss);
        node.child = &child;
        visit(child);
        node.child = nullptr;
      }
      if (!sound) tree_.host->hand_off(position(node), j, true);
      arena_.top = top;
      if (stopped_ || node.given_away) return;
      for_companions(tree_.leaves_with, node, j, [&](int column) { close(node, column); });
    }
  }

  static void close(Node& node, int j) {
    node.open[j] = 0;
    --node.undecided;
  }

  // Returns false if rounding would swamp the pivot or the RSS.
  bool take_in(const Node& from, Node& to, int j, int width) {
    const double margin = kLeastMultipleOfError * tree_.rounding;
    const double growth = from.growth[j];
    if (!(from.forward.diagonal[j] > margin * growth * growth)) return false;
    const double spread = growth / from.forward.diagonal[j];
    to.response_growth = from.response_growth + (__builtin_fabs(from.forward.cross[j]) * spread);
    note_entry(from, to, j);
    pivot<0>(from.frame->gram, from.frame->width, width, j, from.forward, from.open, to.forward,
             to.open,
             [&, old = from.growth, fresh = to.growth](int i, Vec row, Vec /*open*/, Vec /*cross*/,
                                                       Vec /*diagonal*/) {
               at(fresh + i) = at(old + i) + (spread * larger(row, -row));
             });
    return to.forward.rss > margin * to.response_growth * to.response_growth;
  }

  void finish(const Node& node, int width, double least_rss, double limit) {
    for (int i = 0; i < width; i += kLanes) {
      const Vec error = tree_.rounding * at(node.growth + i);
      const Vec cross = at(node.forward.cross + i);
      const Vec most_cross = larger(cross, -cross) + (error * node.response_growth);
      const Vec least_pivot =
          larger(at(node.forward.diagonal + i) - (error * at(node.growth + i)), Vec{});
      const unsigned found = at_least(most_cross * most_cross, (least_rss - limit) * least_pivot);
      if (found != 0) record_additions(node, i, found, Vec{});
    }
  }
};

}  // namespace

void search_forward(const Tree& tree) { ForwardSearch(tree).search(); }

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
