// The convex passes over rows in other processes. Each pass is a question that holds all it needs,
// so a block keeps nothing, and one that is lost or asked twice does no harm.
#include <cstring>
#include <string>
#include <string_view>

#include "bindings/checks.hpp"
#include "bindings/convex.hpp"
#include "convex/kernels.hpp"

namespace mlopt {
namespace {

enum class Pass : std::uint8_t {
  evaluate,
  hessian,
  hessian_diagonal,
  hessian_times,
  column_blocks,
  slope_at
};

struct Question {
  Pass pass = Pass::evaluate;
  Objective objective;
  ModelPoint point;
  /// The shares, the vector to multiply, or the line's direction.
  Values vector;
  std::vector<Index> columns;
  /// The thinning, or the step along the line.
  double number = 0;

  template <class Visit>
  void for_each_field(Visit&& visit) {
    visit(pass, objective, point.model, point.correction, point.smoothing, vector, columns, number);
  }
};

/// Fields as bytes, between processes that run the same build.
struct Writer {
  std::string bytes;

  void operator()(const auto&... fields) { (write(fields), ...); }
  void write(const auto& field) {
    bytes.append(reinterpret_cast<const char*>(&field), sizeof(field));
  }
  template <class Value>
  void write(const std::vector<Value>& list) {
    write(list.size());
    bytes.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(Value));
  }
};

struct Reader {
  std::string_view bytes;

  void operator()(auto&... fields) { (read(fields), ...); }
  void read(auto& field) { take(&field, sizeof(field)); }
  template <class Value>
  void read(std::vector<Value>& list) {
    std::size_t count = 0;
    read(count);
    list.resize(count);
    if (count > 0) take(list.data(), count * sizeof(Value));
  }
  void take(void* target, std::size_t size) {
    require(size <= bytes.size(), "The client and the workers must run the same mlopt.");
    std::memcpy(target, bytes.data(), size);
    bytes.remove_prefix(size);
  }
};

/// A summary as numbers that add up.
Values as_sums(const LossSummary& summary) {
  Values sums(sizeof(LossTotals) / sizeof(double));
  std::memcpy(sums.data(), &summary.totals, sizeof(LossTotals));
  for (const Values* part : {&summary.gradient, &summary.magnitudes, &summary.flows})
    sums.insert(sums.end(), part->begin(), part->end());
  return sums;
}

class RemotePasses final : public ConvexPasses {
 public:
  RemotePasses(py::handle ask, const Objective& objective) : ask_(ask) {
    question_.objective = objective;
  }

  void move_to(const ModelPoint& point) override { question_.point = point; }
  void aim(const Values& direction) override { direction_ = direction; }

  LossSummary evaluate(const Values& shares) override {
    const Index size = std::ssize(question_.point.model);
    const Index columns = size / question_.objective.outputs;
    const auto sums = ask<Values>(Pass::evaluate, size + columns, shares);
    LossSummary summary;
    std::memcpy(static_cast<void*>(&summary.totals), sums.data(), sizeof(LossTotals));
    const auto gradient = sums.begin() + (sizeof(LossTotals) / sizeof(double));
    summary.gradient.assign(gradient, gradient + size);
    summary.magnitudes.assign(gradient + size, gradient + size + columns);
    summary.flows.assign(gradient + size + columns, sums.end());
    return summary;
  }

  Values hessian(const std::vector<Index>& columns, double thinning) override {
    const Index size = std::ssize(columns) * question_.objective.outputs;
    question_.number = thinning;
    return ask<Values>(Pass::hessian, size * size, {}, columns);
  }

  Values hessian_diagonal() override {
    return ask<Values>(Pass::hessian_diagonal, std::ssize(question_.point.model), {});
  }

  Values hessian_times(const Values& vector) override {
    return ask<Values>(Pass::hessian_times, std::ssize(vector), vector);
  }

  std::vector<ColumnBlock> column_blocks(const std::vector<Index>& columns) override {
    const auto bytes = ask<std::string>(Pass::column_blocks, 0, {}, columns);
    std::vector<ColumnBlock> blocks;
    for (Reader reader{bytes}; !reader.bytes.empty();) {
      auto& [starts, rows, values, weights, curvatures] = blocks.emplace_back();
      reader(starts, rows, values, weights, curvatures);
    }
    return blocks;
  }

  LineSlope slope_at(double step) override {
    question_.number = step;
    const auto sums = ask<Values>(Pass::slope_at, 2, direction_);
    return {.slope = sums.at(0), .curvature = sums.at(1)};
  }

 private:
  /// Arrays are merged by adding, and bytes by joining: by `+` in Python, either way.
  template <class Answer>
  Answer ask(Pass pass, Index answer_size, const Values& vector,
             const std::vector<Index>& columns = {}) {
    question_.pass = pass;
    question_.vector = vector;
    question_.columns = columns;
    Writer writer;
    question_.for_each_field(writer);
    const py::gil_scoped_acquire acquire;
    return ask_(py::bytes(writer.bytes), 8 * answer_size).cast<Answer>();
  }

  py::handle ask_;
  Question question_;
  Values direction_;
};

class RemoteProvider final : public ConvexProvider {
 public:
  RemoteProvider(const DataShape& shape, const Values& centres, py::handle ask)
      : shape_(shape), centres_(centres), ask_(ask) {}

  [[nodiscard]] DataShape shape() const override { return shape_; }
  [[nodiscard]] const Values& centres() const override { return centres_; }
  [[nodiscard]] std::unique_ptr<ConvexPasses> passes(const Objective& objective) const override {
    return std::make_unique<RemotePasses>(ask_, objective);
  }

 private:
  DataShape shape_;
  const Values& centres_;
  py::handle ask_;
};

Values summed_answer(ConvexPasses& passes, const Question& question) {
  switch (question.pass) {
    case Pass::evaluate:
      return as_sums(passes.evaluate(question.vector));
    case Pass::hessian:
      return passes.hessian(question.columns, question.number);
    case Pass::hessian_diagonal:
      return passes.hessian_diagonal();
    case Pass::hessian_times:
      return passes.hessian_times(question.vector);
    default:
      passes.aim(question.vector);
      const LineSlope found = passes.slope_at(question.number);
      return {found.slope, found.curvature};
  }
}

py::object answer_convex(const Rows& rows, const Array<double>& targets, const Values& centres,
                         std::string_view bytes) {
  Question question;
  question.for_each_field(Reader{bytes});
  const Objective& objective = question.objective;
  require(std::ssize(centres) == rows.table.columns &&
              std::ssize(question.point.model) == objective.outputs * (rows.table.columns + 1),
          "Every block must have the model's columns.");
  const Layout layout(rows.table, {.centres = centres, .scales = Values(centres.size(), 1.0)},
                      objective.intercept ? 1 : 0);
  Examples examples = to_examples(rows, targets, objective);
  examples.layout = &layout;
  const auto passes = convex_kernels().passes(examples, objective, {});
  passes->move_to(question.point);
  if (question.pass != Pass::column_blocks)
    return py::cast(without_gil([&] { return summed_answer(*passes, question); }));
  Writer writer;
  for (const ColumnBlock& block :
       without_gil([&] { return passes->column_blocks(question.columns); }))
    writer(block.starts, block.rows, block.values, block.weights, block.curvatures);
  return py::bytes(writer.bytes);
}

}  // namespace

std::unique_ptr<ConvexProvider> remote_provider(const DataShape& shape, const Values& centres,
                                                py::handle ask) {
  return std::make_unique<RemoteProvider>(shape, centres, ask);
}

void bind_convex_questions(py::module_& module) { module.def("answer_convex", answer_convex); }

}  // namespace mlopt
