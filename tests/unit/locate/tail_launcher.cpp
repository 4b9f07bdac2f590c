// Built with -O2, so that the launch is a jump and leaves no frame.
namespace call_site_program {

extern int launch_line;
void blur(int);

[[gnu::noinline]] void ends_with_launch() { launch_line = __LINE__, blur(1); }

void calls_launcher(volatile int& after) {
  ends_with_launch();
  after = 1;
}

}  // namespace call_site_program
