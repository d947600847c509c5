// threadpoolctl finds the library by this module's name.
#include "bindings/bindings.hpp"

PYBIND11_MODULE(_mlopt_core, module) {
  module.doc() = "Compiled kernels of mlopt. Not a public interface.";
  mlopt::bind_core(module);
  mlopt::bind_cluster(module);
  mlopt::bind_mini_batch(module);
  mlopt::bind_linear(module);
  mlopt::bind_search(module);
  mlopt::bind_design(module);
  mlopt::bind_convex(module);
  mlopt::bind_network(module);
  mlopt::bind_svm(module);
  mlopt::bind_constrained(module);
}
