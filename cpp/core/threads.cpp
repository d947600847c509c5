#include "core/threads.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <new>
#include <optional>
#include <thread>
#include <utility>

#include "core/interrupt.hpp"

namespace mlopt {
namespace {

/// Less work than this does not repay bringing in another thread.
constexpr double cycles_per_thread = 12'000;

/// Iterative solvers post their next job within this time, so sleeping sooner would cost a wake-up
/// in every iteration.
constexpr std::chrono::microseconds spin_time{200};

std::atomic<int> thread_limit{1};
thread_local bool working_alone = false;

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Spins until `ready`, or returns false when the spin time is over.
template <class Predicate>
bool spin_until(const Predicate& ready) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  do {
    for (int spin = 0; spin < 16; ++spin) {
      if (ready()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

/// glibc allocates a loaded library's thread-local storage when a thread first uses it, and ends
/// the process if it cannot. So each thread claims its own early: this library's, and the C++
/// runtime's, which it would otherwise first need to throw `bad_alloc`.
[[gnu::noinline]] void claim_thread_storage() {
  [[maybe_unused]] const volatile bool alone = working_alone;
  [[maybe_unused]] const volatile bool unwinding = std::current_exception() != nullptr;
}

/// The storage is small, but malloc asks the system for up to a megabyte at a time.
bool has_room_for_thread_storage() {
  constexpr std::size_t bytes = std::size_t{2} << 20U;
  void* const room =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room != MAP_FAILED && munmap(room, bytes) == 0;
}

struct Cancelled : std::exception {};

/// Runs one job at a time. The caller is worker 0, and never waits for a helper to wake up.
class Pool {
 public:
  /// Returns false, having done nothing, if the pool is serving another caller.
  bool try_run(Index tasks, int threads, detail::TaskFunction function, const void* body) {
    if (busy_.exchange(true)) return false;
    post(tasks, hire(threads), function, body);
    work(0);
    close();
    const std::exception_ptr error = std::exchange(error_, nullptr);
    busy_ = false;
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  /// Each worker starts on its own share, which keeps its rows in its cache from job to job.
  struct alignas(64) Share {
    std::atomic<Index> next{0};
    Index end = 0;
  };

  /// Returns how many of the threads exist.
  int hire(int threads) {
    while (hired_ < threads && start_helper(hired_)) ++hired_;
    return std::min(hired_, threads);
  }

  /// Waits for the helper's answer, so that nothing else takes the room that it has found.
  bool start_helper(int worker) {
    std::unique_lock lock(mutex_);
    accepted_.reset();
    try {
      std::thread([this, worker] {
        if (report_for_work()) serve(worker);
      }).detach();
    } catch (const std::exception&) {  // The system has no thread or no memory to give.
      return false;
    }
    answered_.wait(lock, [&] { return accepted_.has_value(); });
    return accepted_ == true;
  }

  /// A new helper declines if its first use of thread-local storage might end the process.
  bool report_for_work() {
    const bool accepted = has_room_for_thread_storage();
    if (accepted) claim_thread_storage();
    const std::scoped_lock lock(mutex_);
    accepted_ = accepted;
    answered_.notify_one();
    return accepted;
  }

  void post(Index tasks, int threads, detail::TaskFunction function, const void* body) {
    function_ = function;
    body_ = body;
    for (int worker = 0; worker < threads; ++worker) {
      shares_[worker].next.store(tasks * worker / threads, std::memory_order_relaxed);
      shares_[worker].end = tasks * (worker + 1) / threads;
    }
    failed_ = false;
    threads_ = threads;
    open_ = true;
    ++job_;
    if (sleepers_ > 0) {
      const std::scoped_lock lock(mutex_);
      posted_.notify_all();
    }
  }

  void work(int worker) {
    guarded([&] {
      const int threads = threads_;
      for (int step = 0; step < threads; ++step) {
        Share& share = shares_[(worker + step) % threads];
        for (Index task = share.next++; task < share.end && !failed_; task = share.next++) {
          function_(body_, task, worker);
          if (worker == 0) check_interrupt();
        }
      }
    });
  }

  void close() {
    open_ = false;
    while (!spin_until([&] { return inside_ == 0; })) {
      guarded(check_interrupt);
      std::this_thread::sleep_for(std::chrono::microseconds{20});
    }
  }

  template <class Action>
  void guarded(const Action& action) {
    try {
      action();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  [[noreturn, gnu::noinline]] void serve(int worker) {
    // A helper's long tasks end early once the job has failed or been interrupted.
    static thread_local const Pool* const employer = this;
    const InterruptScope scope([] {
      if (employer->failed_) throw Cancelled{};
    });
    for (std::uint64_t seen = 0;;) {
      const auto wanted = [&] { return job_ != seen && worker < threads_; };
      if (!spin_until(wanted)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        posted_.wait(lock, wanted);
        --sleepers_;
      }
      seen = job_;
      ++inside_;
      if (open_ && worker < threads_) work(worker);
      --inside_;
    }
  }

  std::array<Share, max_threads> shares_;
  detail::TaskFunction function_ = nullptr;
  const void* body_ = nullptr;
  std::exception_ptr error_;
  std::atomic<std::uint64_t> job_{0};
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable answered_;
  std::optional<bool> accepted_;
  int hired_ = 1;
  std::atomic<int> threads_{0};
  std::atomic<int> inside_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> busy_{false};
  std::atomic<bool> open_{false};
  std::atomic<bool> failed_{false};
};

/// The pool is never destroyed, since its threads outlive static destructors. A forked child has
/// its locks without its threads, and so starts anew, in place: there may be no memory to be had.
Pool& pool() {
  static Pool* const current = [] {
    pthread_atfork(nullptr, nullptr, [] { new (current) Pool; });
    return new Pool;
  }();
  return *current;
}

}  // namespace

int thread_count() { return working_alone ? 1 : thread_limit.load(); }

bool work_alone(bool alone) { return std::exchange(working_alone, alone); }

void set_thread_count(int count) {
  pool();  // Made now, so that no later fork can catch another thread making it.
  claim_thread_storage();
  thread_limit = std::clamp(count, 1, max_threads);
}

void detail::run_tasks(Index tasks, double cycles, TaskFunction function, const void* body) {
  claim_thread_storage();
  const auto threads =
      static_cast<int>(std::min({static_cast<double>(thread_count()), static_cast<double>(tasks),
                                 cycles / cycles_per_thread}));
  if (threads > 1 && pool().try_run(tasks, threads, function, body)) return;
  for (Index task = 0; task < tasks; ++task) {
    function(body, task, 0);
    check_interrupt();
  }
}

}  // namespace mlopt
