#include "bindings/cluster_passes.hpp"

#include <cstdint>
#include <utility>
#include <vector>

#include "cluster/kernels.hpp"
#include "cluster/refinement.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

class ProvidedPasses final : public Passes {
 public:
  explicit ProvidedPasses(py::handle provider)
      : provider_(provider),
        rows_(provider.attr("n_rows").cast<Index>()),
        columns_(provider.attr("n_columns").cast<Index>()) {}

  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] Index columns() const override { return columns_; }

  Matrix draw_by_weight(Index count, std::uint64_t seed) override {
    seeds_ = Matrix(0, columns_);
    const py::gil_scoped_acquire acquire;
    return to_matrix(provider_.attr("draw_by_weight")(count, seed));
  }

  void add_seeds(const Matrix& seeds) override { seeds_.append(seeds); }

  SeedPool& seed_pool(Index size, std::uint64_t seed) override {
    pool_.reset();
    const auto [table, weights] = draw_by_potential(size, seed);
    pool_ = cluster_kernels().local_passes(table, weights);
    pool_->draw_by_weight(0, seed);
    pool_->add_seeds(seeds_);
    return pool_->seed_pool(pool_->rows(), seed);
  }

  void expect_jump() override { jumping_ = true; }

  const Summary& assign(const Matrix& centres) override {
    const py::gil_scoped_acquire acquire;
    summary_ =
        to_summary(provider_.attr("assign")(to_array(centres), std::exchange(jumping_, false)));
    if (!std::isfinite(summary_.inertia())) reject_overflow();
    return summary_;
  }

  FarRows farthest(const Matrix& /*centres*/, Index count) override {
    const py::gil_scoped_acquire acquire;
    const Fields found(provider_.attr("farthest")(count));
    const std::vector<double> labels = found.values("labels");
    return {.rows = to_matrix(found.array("rows")),
            .labels = {labels.begin(), labels.end()},
            .weights = found.values("weights"),
            .squared_distances = found.values("squared_distances")};
  }

  Discovery explore(const Exploration& plan) override {
    const py::gil_scoped_acquire acquire;
    const Fields found(provider_.attr("explore")(
        py::dict("centres"_a = to_array(plan.centres), "sample_size"_a = plan.sample_size,
                 "rows"_a = plan.rows, "patience"_a = plan.patience, "max_iter"_a = plan.max_iter,
                 "tolerance"_a = plan.tolerance, "work"_a = plan.work, "seed"_a = plan.seed)));
    return {.centres = to_matrix(found.array("centres")),
            .gain = found.number("gain"),
            .work_left = found.number("work_left"),
            .sample_rows = found.whole("sample_rows")};
  }

  double inertia(const Matrix& /*centres*/) override {
    const py::gil_scoped_acquire acquire;
    return provider_.attr("inertia")().cast<double>();
  }

 private:
  /// The provider keeps the rows that it draws, until it next draws some.
  std::pair<Table, Weights> draw_by_potential(Index size, std::uint64_t seed) {
    const py::gil_scoped_acquire acquire;
    const auto drawn =
        provider_.attr("draw_by_potential")(to_array(seeds_), size, seed).cast<Rows>();
    return {drawn.table, drawn.weights};
  }

  py::handle provider_;
  Index rows_;
  Index columns_;
  Matrix seeds_;
  std::unique_ptr<LocalPasses> pool_;
  Summary summary_;
  bool jumping_ = false;
};

/// The passes on one block. One thread at a time may use them.
class BlockPasses {
 public:
  explicit BlockPasses(Rows rows)
      : rows_(std::move(rows)),
        passes_(cluster_kernels().local_passes(rows_.table, rows_.weights)) {}

  Array<double> draw_by_weight(Index count, std::uint64_t seed) {
    return to_array(without_gil([&] { return passes_->draw_by_weight(count, seed); }));
  }

  py::tuple draw_by_potential(const Array<double>& seeds, Index size, std::uint64_t seed) {
    const Matrix matrix = to_matrix(seeds);
    return to_tuple(without_gil([&] { return passes_->draw_by_potential(matrix, size, seed); }));
  }

  void assign(const Array<double>& centres, bool jump) {
    centres_ = to_matrix(centres);
    if (jump) passes_->expect_jump();
    summary_ = without_gil([&] { return &passes_->assign(centres_); });
  }

  // These follow `assign`.

  [[nodiscard]] py::dict summary() const { return to_dict(*summary_); }

  py::dict farthest(Index count) {
    const FarRows far = without_gil([&] { return passes_->farthest(centres_, count); });
    return py::dict("rows"_a = to_array(far.rows), "labels"_a = to_numbers(far.labels),
                    "weights"_a = to_array(far.weights),
                    "squared_distances"_a = to_array(far.squared_distances));
  }

  py::tuple draw_coreset(Index size, std::uint64_t seed) {
    return to_tuple(without_gil([&] { return passes_->draw_coreset(centres_, size, seed); }));
  }

  double inertia() {
    return without_gil([&] { return passes_->inertia(centres_); });
  }

 private:
  static Array<Index> to_numbers(const std::vector<Index>& numbers) {
    return Array<Index>(std::ssize(numbers), numbers.data());
  }

  static py::tuple to_tuple(const Sample& sample) {
    return py::make_tuple(to_numbers(sample.stored_rows), to_array(sample.weights));
  }

  Rows rows_;
  std::unique_ptr<LocalPasses> passes_;
  Matrix centres_;
  const Summary* summary_ = nullptr;
};

py::dict explore_rows(const Rows& sample, const py::dict& arguments) {
  const Fields fields(arguments);
  const Exploration plan{.centres = to_matrix(fields.array("centres")),
                         .sample_size = fields.whole("sample_size"),
                         .rows = fields.whole("rows"),
                         .patience = fields.whole("patience"),
                         .max_iter = fields.whole("max_iter"),
                         .tolerance = fields.number("tolerance"),
                         .work = fields.number("work"),
                         .seed = arguments["seed"].cast<std::uint64_t>()};
  Discovery found = without_gil([&] {
    return explore_sample(*cluster_kernels().local_passes(sample.table, sample.weights), plan);
  });
  return py::dict("centres"_a = to_array(std::move(found.centres)), "gain"_a = found.gain,
                  "work_left"_a = found.work_left, "sample_rows"_a = found.sample_rows);
}

}  // namespace

py::dict to_dict(Summary summary) {
  return py::dict("weights"_a = to_array(summary.weights),
                  "means"_a = to_array(std::move(summary.means)),
                  "scatters"_a = to_array(summary.scatters), "moved"_a = summary.moved,
                  "uncertainty"_a = summary.uncertainty);
}

Summary to_summary(const py::dict& state) {
  const Fields fields(state);
  return {.weights = fields.values("weights"),
          .means = to_matrix(fields.array("means")),
          .scatters = fields.values("scatters"),
          .moved = fields.whole("moved"),
          .uncertainty = fields.number("uncertainty")};
}

std::unique_ptr<Passes> provided_passes(py::handle provider) {
  return std::make_unique<ProvidedPasses>(provider);
}

void bind_cluster_passes(py::module_& module) {
  module.def("explore_sample", &explore_rows);
  py::class_<BlockPasses>(module, "BlockPasses")
      .def(py::init<Rows>())
      .def("draw_by_weight", &BlockPasses::draw_by_weight)
      .def("draw_by_potential", &BlockPasses::draw_by_potential)
      .def("assign", &BlockPasses::assign)
      .def("summary", &BlockPasses::summary)
      .def("farthest", &BlockPasses::farthest)
      .def("draw_coreset", &BlockPasses::draw_coreset)
      .def("inertia", &BlockPasses::inertia);
}

}  // namespace mlopt
