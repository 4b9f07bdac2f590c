// Linked statically, so that nothing can be preloaded: replaces the file that it is given, and prints it.

#include <stdio.h>

int main(int count, char** words) {
  char text[16] = "";
  FILE* file = fopen(words[count - 1], "w+");
  fputs("static", file);
  rewind(file);
  return puts(fgets(text, sizeof text, file)) < 0;
}
