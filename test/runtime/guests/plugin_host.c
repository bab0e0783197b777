/* plugin_host reload PLUGIN PACK, or plugin_host both PLUGIN2 PLUGIN3 PACK2 PACK3 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* More often than a process has thread-specific keys. */
static int reload(const char* path, const char* pack) {
  for (int cycle = 0; cycle < 1100; ++cycle) {
    void* plugin = dlopen(path, RTLD_NOW);
    ((void (*)(const char*))dlsym(plugin, "leave_things"))(pack);
    dlclose(plugin);
    if (dlopen(path, RTLD_NOW | RTLD_NOLOAD) != NULL) return puts("the plugin stays loaded");
  }
  pthread_key_t key;
  return pthread_key_create(&key, NULL);
}

int main(int argc, char** argv) {
  if (argc == 4 && strcmp(argv[1], "reload") == 0) return reload(argv[2], argv[3]);
  for (int i = 0; i < 2; ++i) {
    void* plugin = dlopen(argv[2 + i], RTLD_NOW | RTLD_GLOBAL);
    float (*run)(const char*) = (float (*)(const char*))dlsym(plugin, i ? "run3" : "run2");
    const float first = run(argv[4]);
    printf("%g %g\n", first, run(argv[5]));
  }
  return 0;
}
