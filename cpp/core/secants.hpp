// The limited-memory BFGS model of an inverse Hessian.
#pragma once

#include <deque>
#include <utility>

#include "core/vectors.hpp"

namespace mlopt {

/// A step, the change that it made to the gradient, and their inner product.
struct Secant {
  Secant(Values its_step, Values its_change)
      : step(std::move(its_step)), change(std::move(its_change)), product(inner(step, change)) {}

  Values step;
  Values change;
  double product;
};

class Secants {
 public:
  explicit Secants(Index capacity) : capacity_(capacity) {}

  [[nodiscard]] bool empty() const { return secants_.empty(); }
  void clear() { secants_.clear(); }

  /// Its product must be positive.
  void add(Secant secant) {
    if (std::ssize(secants_) == capacity_) secants_.pop_front();
    secants_.push_back(std::move(secant));
  }

  /// The model times a vector. `first_guess(vector)` applies, in place, what the secants correct.
  template <class FirstGuess>
  [[nodiscard]] Values times(Values vector, const FirstGuess& first_guess) const {
    Values amounts(secants_.size());
    for (Index i = std::ssize(secants_) - 1; i >= 0; --i) {
      amounts[i] = inner(secants_[i].step, vector) / secants_[i].product;
      add_multiple(vector, -amounts[i], secants_[i].change);
    }
    first_guess(vector);
    for (Index i = 0; i < std::ssize(secants_); ++i) {
      const Secant& secant = secants_[i];
      add_multiple(vector, amounts[i] - (inner(secant.change, vector) / secant.product),
                   secant.step);
    }
    return vector;
  }

 private:
  Index capacity_;
  std::deque<Secant> secants_;
};

}  // namespace mlopt
