// Loads libraries and calls their functions, which have the type int(). Each argument is a step:
//   open=PATH, global=PATH  loads a library, which later steps use
//   use=N                   selects the library that was loaded Nth, from 0
//   close                   unloads it
//   hip_callback            waits for a callback on HIP's thread, which makes `close` safe
//   NAME                    calls the function, and prints "NAME = RESULT"
//   threads=NAME            does that on eight threads at once
//   background=NAME         starts it on another thread, and waits a moment
//   at_exit=NAME            calls it from an exit handler
//   fork                    runs the remaining steps in a child, and then in this process
//   device=N                makes that GPU current
//   chdir=PATH, remove=PATH
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <semaphore>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

void* library = nullptr;

void require(bool condition, const char* problem) {
  if (condition) return;
  std::fprintf(stderr, "%s\n", problem != nullptr ? problem : dlerror());
  std::_Exit(1);
}

template <typename... Arguments>
int call(void* handle, const std::string& name, Arguments... arguments) {
  void* function = dlsym(handle, name.c_str());
  require(function != nullptr, nullptr);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

void print_call(void* handle, const std::string& name) {
  std::printf("%s = %d\n", name.c_str(), call(handle, name));
}

void call_on_threads(const std::string& name) {
  constexpr int kThreads = 8;
  std::barrier start(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      print_call(library, name);
    });
  }
}

// HIP 6.3 can deadlock in dlclose(), whether or not the library was shrunk. Unregistering waits for
// ROCr's event thread while the dynamic linker's lock is held, and that thread's first callback
// takes the same lock to register a thread_local destructor. Later callbacks do not.
void wait_for_hip_callback() {
  static std::binary_semaphore called(0);
  void (*callback)(void*, int, void*) = [](void*, int, void*) { called.release(); };
  void* const none = nullptr;
  require(call(library, "hipStreamAddCallback", none, callback, none, 0U) == 0, "no HIP callback");
  called.acquire();
}

void fork_and_wait() {
  const pid_t child = fork();
  if (child == 0) return static_cast<void>(alarm(60));
  int status = 0;
  require(waitpid(child, &status, 0) == child && status == 0, "the child failed");
}

}  // namespace

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  alarm(120);  // Ends a deadlock.
  std::vector<void*> libraries;
  for (const std::string step : std::span(argv, argc).subspan(1)) {
    const std::string verb = step.substr(0, step.find('='));
    const std::string value = step.substr(step.find('=') + 1);
    if (verb == "open" || verb == "global") {
      library = dlopen(value.c_str(), RTLD_NOW | (verb == "open" ? RTLD_LOCAL : RTLD_GLOBAL));
      require(library != nullptr, nullptr);
      libraries.push_back(library);
    } else if (verb == "use") {
      library = libraries.at(std::stoul(value));
    } else if (verb == "close") {
      require(dlclose(library) == 0, nullptr);
    } else if (verb == "hip_callback") {
      wait_for_hip_callback();
    } else if (verb == "threads") {
      call_on_threads(value);
    } else if (verb == "background") {
      std::thread(print_call, library, value).detach();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    } else if (verb == "at_exit") {
      static const std::string& name = *new std::string(value);
      std::atexit([] { print_call(library, name); });
    } else if (verb == "fork") {
      fork_and_wait();
    } else if (verb == "device") {
      require(call(library, "set_device", std::stoi(value)) == 0, "cannot set the device");
    } else if (verb == "remove") {
      require(std::remove(value.c_str()) == 0, "cannot remove the file");
    } else if (verb == "chdir") {
      require(chdir(value.c_str()) == 0, "cannot change the directory");
    } else {
      print_call(library, step);
    }
  }
}
