// CMA-ES with negative weights. The formulas and rates are those of Hansen, "The CMA evolution
// strategy: a tutorial" (2016), with a Cholesky factor in place of the symmetric root: Krause,
// Arbonès and Igel, NeurIPS 29 (2016).
#include "search/covariance_descent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/cholesky.hpp"
#include "core/interrupt.hpp"
#include "search/normal_samples.hpp"

namespace mlopt {
namespace {

/// The weight of each rank, and how fast each part of the distribution learns.
struct AdaptationRates {
  AdaptationRates(double n, Index population) : weights(population) {
    for (Index k = 0; k < population; ++k)
      weights[k] = std::log(static_cast<double>(population + 1) / static_cast<double>(2 * (k + 1)));
    const Values better(weights.begin(), weights.begin() + (population / 2));
    const Values worse(weights.begin() + (population / 2), weights.end());
    const double positive = std::reduce(better.begin(), better.end());
    const double negative = -std::reduce(worse.begin(), worse.end());
    parents = positive * positive / inner(better, better);
    step_path = (parents + 2) / (n + parents + 5);
    damping = 1 + step_path + (2 * std::max(std::sqrt((parents - 1) / (n + 1)) - 1, 0.0));
    mean_path = (4 + (parents / n)) / (n + 4 + (2 * parents / n));
    rank_one = 2 / (std::pow(n + 1.3, 2) + parents);
    rank_many = std::min(1 - rank_one,
                         2 * (parents - 1.75 + (1 / parents)) / (std::pow(n + 2, 2) + parents));
    const double negative_total =
        std::min({1 + (rank_one / rank_many),
                  1 + (2 * negative * negative / inner(worse, worse) / (parents + 2)),
                  (1 - rank_one - rank_many) / (n * rank_many)});
    for (double& weight : weights) weight *= weight > 0 ? 1 / positive : negative_total / negative;
  }

  Values weights;
  /// The effective number of points that move the mean.
  double parents;
  double step_path;
  double damping;
  double mean_path;
  double rank_one;
  double rank_many;
};

/// Samples are mean + spread * scales * y, where y = U'z has the covariance C = U'U.
class CovarianceDescent {
 public:
  CovarianceDescent(FunctionLandscape& landscape, CovarianceOptions options, Random& random)
      : landscape_(landscape),
        options_(options),
        random_(random),
        size_(std::ssize(landscape.scales())),
        n_(static_cast<double>(size_)),
        rates_(n_, options.population),
        mean_(landscape.here().x),
        spread_(options.spread),
        covariance_(size_, size_),
        step_path_(size_),
        mean_path_(size_) {
    for (Index i = 0; i < size_; ++i) covariance_[i][i] = 1;
  }

  void run() {
    while (landscape_.can_go_on() && factorise()) {
      const std::vector<Sample> ranked = ranked_generation();
      if (is_finished()) break;
      adapt(ranked);
      check_interrupt();
    }
    if (factor_.exact() && factor_.size() > 0) landscape_.learn_shape(factor_.upper());
  }

 private:
  struct Sample {
    Values z;
    Values y;
    double value = 0;
    /// The squared distance from the bounds, in standard deviations.
    double outside = 0;
  };

  /// Returns false if the distribution has collapsed.
  bool factorise() {
    for (Index i = 0; i < size_; ++i) {
      if (!(covariance_[i][i] > 0) || !std::isnormal(spread_ * covariance_[i][i])) return false;
    }
    factor_ = Cholesky(size_, [&](Index i, Index j) { return covariance_[i][j]; });
    return factor_.exact();
  }

  [[nodiscard]] Values point_at(const Values& y) const {
    Values x = mean_;
    for (Index i = 0; i < size_; ++i) x[i] += spread_ * landscape_.scales()[i] * y[i];
    return x;
  }

  /// A point beyond a bound has the value on the bound, and pays for the distance in units of the
  /// generation's own range.
  std::vector<Sample> ranked_generation() {
    std::vector<Sample> samples(options_.population);
    std::vector<Values> points;
    for (Sample& sample : samples) {
      sample.z = normal_values(size_, random_);
      sample.y = correlated(factor_.upper(), sample.z);
      const Values& x = points.emplace_back(point_at(sample.y));
      for (Index i = 0; i < size_; ++i) {
        const double beyond = landscape_.problem().bounds.violation(i, x[i]);
        if (beyond > 0)
          sample.outside +=
              std::pow(beyond / (spread_ * landscape_.scales()[i]), 2) / covariance_[i][i];
      }
    }
    Values values = landscape_.visit(std::move(points));
    for (Index k = 0; k < options_.population; ++k) samples[k].value = values[k];
    std::ranges::sort(values);
    const double median = values[options_.population / 2];
    const double price = std::isfinite(median - values[0]) ? (median - values[0]) / n_ : 0;
    least_values_.push_back(values[0]);
    medians_.push_back(median);
    std::ranges::sort(samples, {},
                      [&](const Sample& one) { return one.value + (price * one.outside); });
    return samples;
  }

  void adapt(const std::vector<Sample>& ranked) {
    Values z(size_);
    Values y(size_);
    for (Index k = 0; k < options_.population / 2; ++k) {
      add_multiple(z, rates_.weights[k], ranked[k].z);
      add_multiple(y, rates_.weights[k], ranked[k].y);
    }
    mean_ = landscape_.problem().bounds.clipped(point_at(y));
    extend(step_path_, rates_.step_path, z);
    const double expected = std::sqrt(n_) * (1 - (1 / (4 * n_)) + (1 / (21 * n_ * n_)));
    const double length = std::sqrt(inner(step_path_, step_path_)) / expected;
    // While the spread is far too small, the mean's path says nothing of the shape.
    extend(mean_path_, rates_.mean_path, length < 1.4 + (2 / (n_ + 1)) ? y : Values(size_));
    adapt_covariance(ranked);
    spread_ *= std::exp(std::min(rates_.step_path / rates_.damping * (length - 1), 1.0));
  }

  /// A fading sum of steps, which is standard normal if they are random.
  void extend(Values& path, double rate, const Values& step) const {
    rescale(path, 1 - rate);
    add_multiple(path, std::sqrt(rate * (2 - rate) * rates_.parents), step);
  }

  void adapt_covariance(const std::vector<Sample>& ranked) {
    const double total = std::reduce(rates_.weights.begin(), rates_.weights.end());
    const double kept = 1 - rates_.rank_one - (rates_.rank_many * total);
    for (Index i = 0; i < size_; ++i) {
      for (Index j = i; j < size_; ++j) covariance_[i][j] *= kept;
    }
    add_outer_product(rates_.rank_one, mean_path_);
    for (Index k = 0; k < options_.population; ++k) {
      const double weight = rates_.weights[k];
      const double limit = weight < 0 ? n_ / inner(ranked[k].z, ranked[k].z) : 1;
      add_outer_product(rates_.rank_many * weight * limit, ranked[k].y);
    }
  }

  void add_outer_product(double factor, const Values& vector) {
    for (Index i = 0; i < size_; ++i) {
      for (Index j = i; j < size_; ++j) covariance_[i][j] += factor * vector[i] * vector[j];
    }
  }

  /// When the recent values differ too little to matter, or have long ceased to fall.
  [[nodiscard]] bool is_finished() const {
    const Index generations = std::ssize(medians_);
    const Index window = 5 + (10 * size_ / options_.population);
    if (generations < window) return false;
    const double least = *std::min_element(least_values_.end() - window, least_values_.end());
    const double most = *std::max_element(medians_.end() - window, medians_.end());
    const double gap = least - std::min(options_.rival, landscape_.here().value);
    if (!(most - least > std::max(0.05 * gap, 1e-14 * std::abs(least)))) return true;
    if (most - least <= 1e-24 * std::abs(medians_[0] - least) && std::isfinite(medians_[0]))
      return true;
    const Index patience = 8 * window;
    if (generations < 2 * patience) return false;
    const auto recent = medians_.end() - patience;
    return *std::min_element(recent, medians_.end()) >=
           *std::min_element(recent - patience, recent);
  }

  FunctionLandscape& landscape_;
  CovarianceOptions options_;
  Random& random_;
  Index size_;
  double n_;
  AdaptationRates rates_;
  Values mean_;
  double spread_;
  /// Its upper triangle.
  Matrix covariance_;
  Cholesky factor_;
  Values step_path_;
  Values mean_path_;
  /// Of each generation.
  Values least_values_;
  Values medians_;
};

}  // namespace

Index least_population(Index variables) { return 4 + static_cast<Index>(3 * std::log(variables)); }

void descend_by_covariance(FunctionLandscape& landscape, CovarianceOptions options,
                           Random& random) {
  CovarianceDescent(landscape, options, random).run();
}

}  // namespace mlopt
