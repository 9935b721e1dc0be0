// Which of 15 predictors explain the crime rates of 47 US states?
// Usage: crime_c python/bayesleaps/datasets/uscrime.csv

#include <bayesleaps/bayesleaps.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kRows = 47, kColumns = 15 };

typedef struct {
  char names[kColumns][8];
  double x[kRows * kColumns], y[kRows];
} Table;

static void check(int passed, const char* message) {
  if (passed) return;
  fprintf(stderr, "%s\n", message);
  exit(EXIT_FAILURE);
}

// The file's first column is the response. Every column is logged but So, which is 0 or 1.
static void read_table(const char* path, Table* table) {
  FILE* file = fopen(path, "r");
  check(file != NULL && fgetc(file) == 'y', "cannot read uscrime.csv");
  for (int j = 0; j < kColumns; ++j) {
    check(fscanf(file, ",%7[^,\n]", table->names[j]) == 1, "a name is missing");
  }
  for (int i = 0; i < kRows; ++i) {
    double value = 0;
    check(fscanf(file, "%lf", &value) == 1, "a row is missing");
    table->y[i] = log(value);
    for (int j = 0; j < kColumns; ++j) {
      check(fscanf(file, ",%lf", &value) == 1, "a value is missing");
      table->x[(i * kColumns) + j] = strcmp(table->names[j], "So") == 0 ? value : log(value);
    }
  }
  fclose(file);
}

int main(int count, char** arguments) {
  Table table;
  read_table(count > 1 ? arguments[1] : "uscrime.csv", &table);

  const bayesleaps_data data = {.x = {table.x, kRows, kColumns, kColumns, 1}, .y = table.y};
  bayesleaps_fit* fit = NULL;
  bayesleaps_error error;
  check(bayesleaps_occam_window(&data, NULL, &fit, &error) == BAYESLEAPS_OK, error.message);
  const bayesleaps_summary summary = bayesleaps_summarize(fit);
  printf("%d models, %s\n", (int)summary.model_count, summary.stop_reason);
  printf("best, with probability %.4f:", summary.probability[0]);
  for (int64_t i = summary.start[0]; i < summary.start[1]; ++i) {
    printf(" %s", table.names[summary.terms[i]]);
  }

  double mean = 0;
  double sd = 0;
  double interval[2];
  const double probabilities[] = {0.05, 0.95};
  const bayesleaps_output output = {&mean, &sd, probabilities, 2, interval};
  printf("\n      inclusion      mean        sd\n");
  for (int j = 0; j < kColumns; ++j) {
    check(bayesleaps_coefficients(fit, &j, 1, NULL, &output, &error) == BAYESLEAPS_OK,
          error.message);
    printf("%-5s %9.4f %9.4f %9.4f\n", table.names[j], summary.inclusion[j], mean, sd);
  }

  const bayesleaps_new_data first = {.x = {table.x, 1, kColumns, kColumns, 1}};
  check(bayesleaps_predict(fit, &first, NULL, &output, &error) == BAYESLEAPS_OK, error.message);
  printf("first state: %.4f, from %.4f to %.4f\n", mean, interval[0], interval[1]);
  bayesleaps_free(fit);
  return EXIT_SUCCESS;
}
