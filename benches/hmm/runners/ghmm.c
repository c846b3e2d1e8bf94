/* GHMM's discrete models. Its tables are allocated once, outside the timing. */
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <ghmm/ghmm.h>
#include <ghmm/model.h>
#include <ghmm/foba.h>
#include <ghmm/reestimate.h>
#include <ghmm/rng.h>
#include <ghmm/viterbi.h>

static ghmm_dmodel *model;
static ghmm_dseq *data;
static double **alpha, **beta, *scale, *posterior;
static int is_even;

static double *read_array(const char *folder, const char *name, long *count) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.f64", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    fseek(file, 0, SEEK_END);
    *count = ftell(file) / 8;
    rewind(file);
    double *values = malloc(*count * 8);
    *count = fread(values, 8, *count, file);
    fclose(file);
    return values;
}

static double **table(long rows, int columns) {
    double **starts = malloc(rows * sizeof *starts), *values = calloc(rows * columns, 8);
    for (long row = 0; row < rows; row++) starts[row] = values + row * columns;
    return starts;
}

static double forward(void) {
    double total = 0, log_p;
    for (long k = 0; k < data->seq_number; k++, total += log_p)
        ghmm_dmodel_forward(model, data->seq[k], data->seq_len[k], alpha, scale, &log_p);
    return total;
}

static double viterbi(void) {
    double total = 0, log_p;
    int length;
    for (long k = 0; k < data->seq_number; k++, total += log_p)
        free(ghmm_dmodel_viterbi(model, data->seq[k], data->seq_len[k], &length, &log_p));
    return total;
}

static double smooth(void) {
    double total = 0, log_p, *row = posterior;
    for (long k = 0; k < data->seq_number; k++) {
        ghmm_dmodel_forward(model, data->seq[k], data->seq_len[k], alpha, scale, &log_p);
        ghmm_dmodel_backward(model, data->seq[k], data->seq_len[k], beta, scale);
        for (int t = 0; t < data->seq_len[k]; t++, total += row[0], row += model->N)
            for (int i = 0; i < model->N; i++) row[i] = alpha[t][i] * beta[t][i];
    }
    return total;
}

static double iterate(void) {
    ghmm_dmodel *copy = ghmm_dmodel_copy(model);
    double stay = ghmm_dmodel_baum_welch_nstep(copy, data, 1, 0) < 0 ? NAN : copy->s[0].out_a[0];
    ghmm_dmodel_free(&copy);
    return stay;
}

static double sample(void) {
    double steps = 0;
    for (long k = 0; k < (is_even ? 1 : data->seq_number); k++) {
        int length = data->seq_len[k];
        ghmm_dseq *drawn = ghmm_dmodel_generate_sequences(model, 0, length, is_even ? data->seq_number : 1, length);
        for (long index = 0; index < drawn->seq_number; index++) steps += drawn->seq_len[index];
        ghmm_dseq_free(&drawn);
    }
    return steps;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void report(const char *name, const char *operation, double (*call)(void)) {
    double least = 1e9, answer = 0;
    long repeats = 1;
    for (double end = now() + 0.1; now() < end; repeats = 1e-4 / least + 1) {
        double start = now();
        for (long count = 0; count < repeats; count++) answer = call();
        double each = (now() - start) / repeats;
        least = each < least ? each : least;
    }
    printf("%s %s %g %.17g\n", name, operation, least, answer);
    fflush(stdout);
}

static void build_model(int n, int symbols, const double *start, const double *transition, double *probs) {
    int *in = calloc(n, sizeof *in), *out = calloc(n, sizeof *out);
    for (int at = 0; at < n * n; at++)
        if (transition[at] > 0) out[at / n]++, in[at % n]++;
    model = ghmm_dmodel_calloc(symbols, n, GHMM_kDiscreteHMM, in, out);
    model->prior = -1;
    for (int i = 0; i < n; i++) {
        ghmm_dstate *state = &model->s[i];
        state->pi = start[i];
        state->in_states = state->out_states = 0;
        memcpy(state->b, probs + i * symbols, symbols * 8);
        for (int j = 0; j < n; j++) {
            if (transition[i * n + j] > 0) state->out_id[state->out_states] = j, state->out_a[state->out_states++] = transition[i * n + j];
            if (transition[j * n + i] > 0) state->in_id[state->in_states] = j, state->in_a[state->in_states++] = transition[j * n + i];
        }
    }
}

/* Printing its warnings would count against it. */
static void ignore(int level, const char *message, void *context) {}

int main(int count, char **folders) {
    ghmm_rng_init();
    ghmm_set_logfunc(ignore, NULL);
    for (int index = 1; index < count; index++) {
        const char *folder = folders[index], *name = basename(strdup(folder));
        if (strncmp(name, "categorical", 11)) continue;
        long n, cells, sequences, steps, ignored;
        double *start = read_array(folder, "start", &n), *probs = read_array(folder, "probs", &cells);
        double *lengths = read_array(folder, "lengths", &sequences), *values = read_array(folder, "values", &steps);
        build_model(n, cells / n, start, read_array(folder, "transition", &ignored), probs);
        data = ghmm_dseq_calloc(sequences);
        data->total_w = sequences;
        is_even = 1;
        for (long k = 0; k < sequences; k++) {
            data->seq_len[k] = lengths[k];
            data->seq[k] = malloc(lengths[k] * sizeof(int));
            for (int t = 0; t < lengths[k]; t++) data->seq[k][t] = *values++;
            is_even &= lengths[k] == lengths[0];
        }
        alpha = table(steps, n), beta = table(steps, n);
        scale = calloc(steps, 8), posterior = calloc(steps * n, 8);
        report(name, "likelihood", forward);
        report(name, "viterbi", viterbi);
        report(name, "posterior", smooth);
        report(name, "em", iterate);
        report(name, "sample", sample);
    }
}
