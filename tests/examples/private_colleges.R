colleges <- ISLR::College[c("Private", "Apps")]
summary(colleges)
contrasts(colleges$Private)

set.seed(1234)
parts <- rsample::initial_split(colleges, prop = 0.7)
train <- rsample::training(parts)
test <- rsample::testing(parts)
judge <- function(model) {
  chance <- predict(model, test, type = "response")
  counts <- table(guess = ifelse(chance > 0.5, "Yes", "No"), Private = test$Private)
  print(caret::confusionMatrix(counts, positive = "Yes", mode = "everything"))
  print(pROC::auc(pROC::roc(test$Private, chance)))
}

published <- glm(Private ~ Apps, family = binomial, data = colleges)
summary(published)
judge(published)
honest <- update(published, data = train)
cbind(published = coef(published), honest = coef(honest))
judge(honest)
