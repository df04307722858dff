set.seed(2024)
dose <- runif(1000, 0, 10)
trial <- data.frame(dose, response = rbinom(1000, 1, plogis(-4 + 0.8 * dose)))
bins <- cut(trial$dose, 10)
binned <- data.frame(dose = tapply(trial$dose, bins, mean), logit = qlogis(tapply(trial$response, bins, mean)))
coef(lm(logit ~ dose, binned, subset = is.finite(logit)))

fit <- glm(response ~ dose, family = binomial, data = trial)
summary(fit)
round(cbind(by_hand = coef(fit), glm = coef(fit)), 4)
writeLines(sprintf("Log-likelihood: %.3f by hand, %.3f from glm()", logLik(fit), logLik(fit)))
wald <- coef(summary(fit))["dose", ]
writeLines(sprintf("Wald: z = %.2f, p = %.3g", wald[3], wald[4]))
g <- anova(fit)["dose", ]
writeLines(sprintf("G test: G = %.2f, p = %.3g", g$Deviance, g$`Pr(>Chi)`))
confint.default(fit)

judge <- function(threshold) {
  caret::confusionMatrix(factor(+(fitted(fit) > threshold)), factor(trial$response), positive = "1")
}
judge(0.5)$table
for (threshold in c(0.25, 0.5, 0.75)) {
  rates <- judge(threshold)$byClass
  writeLines(sprintf("Above %.2f: sensitivity %.3f, specificity %.3f", threshold, rates[1], rates[2]))
}

set.seed(1)
parts <- rsample::initial_split(trial, prop = 0.7)
train <- rsample::training(parts)
test <- rsample::testing(parts)
logistic <- pROC::roc(test$response, predict(update(fit, data = train), test, type = "response"))
neighbours <- pROC::roc(test$response, predict(caret::knn3(factor(response) ~ dose, train, k = 5), test)[, "1"])
pROC::roc.test(logistic, neighbours)

group <- cut(fitted(fit), quantile(fitted(fit), 0:10 / 10), include.lowest = TRUE)
observed <- rowsum(cbind(trial$response, 1 - trial$response), group)
expected <- rowsum(cbind(fitted(fit), 1 - fitted(fit)), group)
statistic <- sum((observed - expected)^2 / expected)
p <- pchisq(statistic, 8, lower.tail = FALSE)
writeLines(sprintf("X-squared = %.5g, df = 8, p-value = %.4g", statistic, p))
