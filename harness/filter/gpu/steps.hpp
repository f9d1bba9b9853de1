// The filter's steps, each as the work of one thread. Besides what team_sums.hpp needs, the
// including file defines `load_element` and `store_element`.
#pragma once

#include "base/normal_draw.h"
#include "filter/gpu/team_sums.hpp"
#include "filter/job.h"

namespace steps {

// A thread's place in the team of one row.
struct Row {
    const FilterJob &job;
    int64_t index;
    int member, cols;

    METHOD Row(const FilterJob &of, int64_t thread)
        : job(of), index(thread / TEAM), member(int(thread % TEAM)), cols(int(of.cols)) {}
    METHOD bool exists() const {
        return index < job.rows;
    }
    METHOD double load(const void *tensor, int col) const {
        return load_element(job, tensor, index * cols + col);
    }
    METHOD void store(void *tensor, int col, double value) const {
        if (tensor)
            store_element(job, tensor, index * cols + col, value);
    }
    template <class Term>
    METHOD Sum sum(Term term) const {
        return sum_pairwise<LANES>(member, cols, term);
    }
    template <class Term>
    METHOD double total(Term term) const {
        return sum_pairwise<TOTAL_LANES>(member, cols, term).total;
    }
    // Keeps the worst score of the subject's output, given what each column should be.
    template <class Expect>
    METHOD void score(Expect expect) const {
        RowScore all = {};
        UNROLLED
        for (int col = member; col < cols; col += TEAM) {
            double got = load(job.got, col);
            Estimate want = expect(col);
            double own = score_of(got, want, &job.format, 1);
            all.worst = fmax(all.worst, want.error <= LARGEST_BUDGET ? own : INFINITY);
            all.digest += digest_of(got, want, &job.format);
        }
        for (int half = TEAM / 2; half > 0; half /= 2) {
            all.worst = fmax(all.worst, from_teammate(all.worst, half));
            all.digest += from_teammate(all.digest, half);
        }
        if (member == 0)
            job.scores[index] = all;
    }
};

// The step that makes `count` of them at once.
FORMULA RandomSteps leap(RandomSteps one, int64_t count) {
    RandomSteps all = {one.state, 1, 0};
    for (; count > 0; count /= 2) {
        if (count % 2)
            all = {all.state, all.times * one.times, all.plus * one.times + one.plus};
        one = {one.state, one.times * one.times, one.plus * one.times + one.plus};
    }
    return all;
}

// Every TEAM-th draw of a stream of pcg32, whose library has no code for a GPU.
struct Draws {
    RandomSteps steps;

    METHOD Draws(RandomSteps stream, int64_t first) : steps(leap(stream, TEAM)) {
        RandomSteps start = leap(stream, first);
        steps.state = stream.state * start.times + start.plus;
    }
    METHOD double next_normal() {
        auto mixed = uint32_t((steps.state ^ steps.state >> 18) >> 27);
        auto turn = unsigned(steps.state >> 59);
        steps.state = steps.state * steps.times + steps.plus;
        return normal_from(mixed >> turn | mixed << (-turn % 32));
    }
};

FORMULA void draw_inputs(const FilterJob &job, int64_t thread) {
    const Row row(job, thread);
    if (!row.exists())
        return;
    const Recipes recipes = job.recipes[row.index];
    Draws x_draws(job.x_random, row.index * row.cols + row.member);
    Draws dy_draws(job.dy_random, row.index * row.cols + row.member);
    for (int col = row.member; col < row.cols; col += TEAM) {
        double x_z = x_draws.next_normal();
        auto value = [&](const Recipe &recipe, double z) {
            bool is_special = recipe.special_last && col == row.cols - 1;
            return is_special ? recipe_last_value(&recipe, z) : recipe_value(&recipe, z, x_z);
        };
        row.store(job.x, col, value(recipes.x, x_z));
        row.store(job.dy, col, value(recipes.dy, dy_draws.next_normal()));
    }
}

FORMULA void find_statistics(const FilterJob &job, int64_t thread) {
    const Row row(job, thread);
    if (!row.exists())
        return;
    const NormForm &form = job.form;
    auto x = [&](int col) { return row.load(job.x, col); };
    auto squares_about = [&](double center) {
        return [=](int col) { return (x(col) - center) * (x(col) - center); };
    };
    Statistics found = {};
    found.mean = form.centered ? row.total(x) / form.divisor : 0;
    found.var = row.total(squares_about(found.mean)) / form.divisor;
    found.rstd = rstd_of(&form, found.var);
    MomentSums sums = {};
    sums.squared_deviations = row.sum(squares_about(found.mean));
    if (form.centered) {
        sums.x = row.sum(x);
        sums.zeros = row.total([&](int col) { return double(x(col) == 0); });
    }
    if (form.centered && form.precision.one_pass)
        sums.x_squared = row.sum(squares_about(0));
    if (form.centered && form.precision.shifted) {
        sums.first = x(0);
        sums.shifted = row.sum([&](int col) { return x(col) - sums.first; });
        sums.shifted_squared = row.sum(squares_about(sums.first));
    }
    if (row.member != 0)
        return;
    RowStatistics both = {found, found};
    bound_statistics(&form, &sums, &both.judged);
    bound_statistics(&job.form_in_float64, &sums, &both.in_float64);
    job.statistics[row.index] = both;
}

FORMULA void score_y(const FilterJob &job, int64_t thread) {
    const Row row(job, thread);
    if (!row.exists())
        return;
    const Statistics s = job.statistics[row.index].judged;
    row.score([&](int col) {
        double x = row.load(job.x, col);
        Estimate y =
            y_of(&job.form, &s, x, xhat_of(&job.form, &s, x, 0), job.gamma[col], job.beta[col]);
        row.store(job.right_y, col, y.value);
        return y;
    });
}

FORMULA void score_dx(const FilterJob &job, int64_t thread) {
    const Row row(job, thread);
    if (!row.exists())
        return;
    const NormForm &form = job.form;
    const Statistics s = job.statistics[row.index].judged;
    auto xhat = [&](int col) { return xhat_of(&form, &s, row.load(job.x, col), 0); };
    auto w = [&](int col) {
        double dy = row.load(job.dy, col);
        return Estimate{dy * job.gamma[col], error_of_w(&form, dy, job.gamma[col])};
    };
    auto w_alone = [&](int col) { return w(col).value; };
    auto w_xhat = [&](int col) { return w(col).value * xhat(col).value; };
    GradientMeans means = {};
    if (!has_constant_statistics(&form, &s)) {
        means.w.value = form.centered ? row.total(w_alone) / form.divisor : 0;
        means.w_xhat.value = row.total(w_xhat) / form.divisor;
    }
    GradientSums sums = {};
    sums.w = row.sum(w_alone);
    sums.w_xhat = row.sum(w_xhat);
    sums.w_x = row.sum([&](int col) { return w(col).value * row.load(job.x, col); });
    sums.e_w = form.centered ? row.total([&](int col) { return w(col).error; }) : 0;
    sums.e_w_xhat =
        row.total([&](int col) { return error_of_w_xhat(&form, &s, w(col), xhat(col)); });
    bound_means(&form, &s, &sums, &means);
    row.score([&](int col) { return dx_of(&form, &s, &means, w(col), xhat(col)); });
}

FORMULA void add_element(const FilterJob &job, int64_t row, int64_t col, ColumnSums &sums) {
    const RowStatistics &s = job.statistics[row];
    double x = load_element(job, job.x, row * job.cols + col);
    double dy = load_element(job, job.dy, row * job.cols + col);
    Estimate xhat = xhat_of(&job.form, &s.judged, x, 0);
    for (int sum = 0; sum < DBETA_ERRORS; sum++) {
        double term = parameter_term(&job.form, &s.judged, sum, x, dy, xhat);
        if (sum < DGAMMA_ERRORS)
            sums.of[sum] = sums.of[sum] + sum_of_one(term);
        else
            sums.of[sum].total += term;
    }
    xhat = xhat_of(&job.form_in_float64, &s.in_float64, x, 0);
    auto add_step = [&](double on_gamma, double on_beta, int change, int rounding) {
        AffineStep step = {job.gamma[col], job.beta[col], on_gamma, on_beta};
        Estimate terms = stepped_terms(&job.form_in_float64, &s.in_float64, x, dy, xhat, step);
        sums.of[change].total += terms.value;
        sums.of[rounding].total += terms.error;
    };
    add_step(1, 0, GAMMA_CHANGE, GAMMA_ROUNDING);
    add_step(0, 1, BETA_CHANGE, BETA_ROUNDING);
}

FORMULA void sum_parts(const FilterJob &job, int64_t thread) {
    int64_t part = thread / job.cols;
    if (part >= job.parts)
        return;
    ColumnSums sums = {};
    int64_t end = job.rows * (part + 1) / job.parts;
    for (int64_t row = job.rows * part / job.parts; row < end; row++)
        add_element(job, row, thread % job.cols, sums);
    job.part_sums[thread] = sums;
}

FORMULA void merge_parts(const FilterJob &job, int64_t col) {
    if (col >= job.cols)
        return;
    ColumnSums sums = job.part_sums[col];
    for (int part = 1; part < job.parts; part++)
        for (int sum = 0; sum < COLUMN_SUM_COUNT; sum++)
            sums.of[sum] = sums.of[sum] + job.part_sums[part * job.cols + col].of[sum];
    job.sums[col] = sums;
}

FORMULA void cut_strip(const FilterJob &job, int64_t thread) {
    int64_t row = thread / STRIP_COLUMNS;
    int64_t col = thread % STRIP_COLUMNS;
    if (row >= job.rows)
        return;
    job.strip[row].x[col] = load_element(job, job.x, row * job.cols + job.strip_start + col);
    job.strip[row].dy[col] = load_element(job, job.dy, row * job.cols + job.strip_start + col);
}

} // namespace steps
